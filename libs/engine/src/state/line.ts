/** What can stand in one `Line` at a time. */
export class Queued {
  line: Line<this> | undefined = undefined;
  before: this | undefined = undefined;
  after: this | undefined = undefined;
}

/** First in, first out, and a member can leave from anywhere at constant cost, which a `Set` does not promise. */
export class Line<Member extends Queued> {
  first: Member | undefined = undefined;
  private last: Member | undefined = undefined;

  /** A member that is here already keeps its place. */
  add(member: Member): void {
    if (member.line === this) return;
    member.line?.remove(member);
    member.line = this;
    member.before = this.last;
    if (this.last) this.last.after = member;
    else this.first = member;
    this.last = member;
  }

  remove(member: Member): void {
    if (member.line !== this) return;
    if (member.before) member.before.after = member.after;
    else this.first = member.after;
    if (member.after) member.after.before = member.before;
    else this.last = member.before;
    member.line = member.before = member.after = undefined;
  }
}

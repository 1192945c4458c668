/** An object that can be in one `LinkedQueue` at a time. */
export class Queued {
  queue: LinkedQueue<this> | undefined = undefined;
  before: this | undefined = undefined;
  after: this | undefined = undefined;
}

/** A queue that a member can leave from anywhere at constant cost, which a `Set` does not promise. */
export class LinkedQueue<Member extends Queued> {
  first: Member | undefined = undefined;
  private last: Member | undefined = undefined;

  /** A member that is here already keeps its place. */
  add(member: Member): void {
    if (member.queue === this) return;
    member.queue?.remove(member);
    member.queue = this;
    member.before = this.last;
    if (this.last) this.last.after = member;
    else this.first = member;
    this.last = member;
  }

  /** The member must be in no queue. */
  addFirst(member: Member): void {
    member.queue = this;
    member.after = this.first;
    if (this.first) this.first.before = member;
    else this.last = member;
    this.first = member;
  }

  remove(member: Member): void {
    if (member.queue !== this) return;
    if (member.before) member.before.after = member.after;
    else this.first = member.after;
    if (member.after) member.after.before = member.before;
    else this.last = member.before;
    member.queue = member.before = member.after = undefined;
  }
}

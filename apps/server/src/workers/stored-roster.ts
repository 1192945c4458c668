import type { Roster, RosterEvent, RosterState } from '#libs/handlers';
import { CheckpointedStream, type Streams } from '#libs/runtime';

export const ROSTER_STREAM = 'workers';

/** A server's turn as an organisation's broker. */
export interface Term {
  /** This is random, and so also serves other servers as their key to the broker. */
  id: string;
  owner: string;
  url: string;
}

type StoredRosterEvent =
  /** It counts only if it comes right after the term that it names. With no `term` it leaves the place empty. */
  | { type: 'broker_changed'; after: string | null; term?: Term }
  /** It counts only during the term that it names, so a broker that has been replaced can change nothing. */
  | (RosterEvent & { during: string });

type State = RosterState & { term: Term | null };

/** Keeps an organisation's roster of workers, and which server is its broker. */
export class StoredRoster extends CheckpointedStream<StoredRosterEvent, State> {
  term: Term | undefined;

  constructor(
    store: Streams,
    private readonly roster: Roster,
  ) {
    super(store, ROSTER_STREAM);
  }

  protected apply(event: StoredRosterEvent): void {
    if (event.type !== 'broker_changed') {
      if (event.during === this.term?.id) this.roster.apply(event);
    } else if (event.after === (this.term?.id ?? null)) this.term = event.term;
  }

  protected save(): State {
    return { ...this.roster.save(), term: this.term ?? null };
  }

  protected restore(state: State): void {
    this.term = state.term ?? undefined;
    this.roster.restore(state);
  }
}

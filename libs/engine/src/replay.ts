import { sameJson } from '#libs/json';
import { isFact, type Decision, type Fact, type RunEvent } from './events.js';
import { redoOf, type Precedent } from './redo/precedent.js';
import type { Program } from './program.js';
import { RunActor } from './run-actor.js';

/** The first place where a stream holds one thing and the engine now decides another. Either may be nothing. */
export interface Divergence {
  revision: number;
  stored: RunEvent | undefined;
  decided: RunEvent | undefined;
}

/** Feeds a stream's facts to a fresh actor, and compares what it decides with what was stored. */
export class Replay {
  #actor: RunActor | undefined;
  #revision = 0;
  /** What a redone run took from the one before is read back from its own decisions. */
  readonly #precedents = new Map<string, Precedent>();

  constructor(private readonly program: Program) {}

  /** Checks the first `count` of the events of one append, in which each fact has all its decisions. */
  check(events: readonly RunEvent[], count = events.length): Divergence | undefined {
    let decided: RunEvent[] = [];
    let next = 0;
    this.#precedents.clear();
    for (const event of events) if (!isFact(event)) this.#notePrecedent(event);

    for (const stored of events.slice(0, count)) {
      this.#revision += 1;
      if (next === decided.length && isFact(stored)) {
        decided = this.#feed(stored);
        next = 0;
      }
      if (!sameJson(decisionIn(stored), decisionIn(decided[next])))
        return { revision: this.#revision, stored, decided: decided[next] };
      next += 1;
    }
    if (count < events.length || next === decided.length) return undefined;
    return { revision: this.#revision + 1, stored: undefined, decided: decided[next] };
  }

  #feed(fact: Fact): RunEvent[] {
    if (this.#actor) {
      this.#actor.feed(fact);
    } else if (fact.type === 'run_started') {
      const recall =
        fact.retry_of === undefined
          ? undefined
          : ({ key }: { key: string }): Precedent | undefined => this.#precedents.get(key);
      this.#actor = RunActor.start(this.program, fact, recall);
    }
    this.#actor?.takeEffects();
    return this.#actor?.takeEvents() ?? [];
  }

  #notePrecedent(event: Decision): void {
    if (event.type === 'node_ran' && event.reused) {
      const { outcome, output = null, made_by, child } = event;
      const reuse = { outcome: outcome!, output, made_by, child, undo: made_by && event.undo };
      this.#precedents.set(event.key, { reuse, idempotency_key: event.undo?.idempotency_key });
    } else if (event.type === 'step_started' && (event.idempotency_key ?? event.undo_first)) {
      const { idempotency_key, unsure, checkpoint, undo_first } = event;
      this.#precedents.set(event.key, { idempotency_key, unsure, checkpoint, undo_first });
    } else if (event.type === 'subflow_started' && event.retry_of) {
      this.#precedents.set(event.key, { redo: redoOf(event) });
    }
  }
}

/** The last event's `uncompensated` is only a note for lists of runs, and a stored event need not have it. */
function decisionIn(event: RunEvent | undefined): RunEvent | undefined {
  return event?.type === 'run_ended' ? { type: event.type, ending: event.ending } : event;
}

import type { HeldStep, Session } from './session.js';

/** The steps that wait for room on a worker. Handlers take turns, and so do the runs that call one handler. */
export class StepQueue {
  /** Holds the steps by handler and by run. A step that has left the queue is dropped when its turn comes. */
  readonly #runs = new Map<string, Map<string, HeldStep[]>>();
  readonly #suspects = new Set<HeldStep>();

  add(step: HeldStep): void {
    const { handler, run_id: run } = step.offer!.start;
    step.isQueued = true;
    if (step.isSuspect) return void this.#suspects.add(step);
    let runs = this.#runs.get(handler);
    if (!runs) this.#runs.set(handler, (runs = new Map<string, HeldStep[]>()));
    if (!runs.get(run)?.push(step)) runs.set(run, [step]);
  }

  remove(step: HeldStep): void {
    step.isQueued = false;
    this.#suspects.delete(step);
  }

  /** Takes the next step that the worker may run. */
  take(session: Session): HeldStep | undefined {
    const step = (this.#suspects.size > 0 && this.#suspectFor(session)) || this.#nextFor(session);
    if (step) this.remove(step);
    return step;
  }

  #suspectFor(session: Session): HeldStep | undefined {
    for (const step of this.#suspects)
      if (session.has(step.offer!.start.handler) && session.takesSuspect(step)) return step;
    return undefined;
  }

  #nextFor(session: Session): HeldStep | undefined {
    for (const [handler, runs] of this.#runs) {
      if (!session.has(handler)) continue;
      const step = nextOf(runs);
      if (runs.size === 0 || this.#runs.size > 1) this.#runs.delete(handler);
      if (runs.size > 0) this.#runs.set(handler, runs);
      if (step) return step;
    }
    return undefined;
  }
}

function nextOf(runs: Map<string, HeldStep[]>): HeldStep | undefined {
  for (const [run, steps] of runs) {
    let step = steps.shift();
    while (step && !step.isQueued) step = steps.shift();
    if (steps.length === 0 || runs.size > 1) runs.delete(run);
    if (steps.length > 0) runs.set(run, steps);
    if (step) return step;
  }
  return undefined;
}

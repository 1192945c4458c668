import type { CallEffect, News, RunState } from '#libs/engine';
import type { Json } from '#libs/json';
import type { OwnedRun } from './link.js';

/** One call of `ctx.progress`. */
export interface StepProgress {
  /** The run is the one that is followed, and the key of a step in a child of it is like `pay/charge`. */
  run_id: string;
  key: string;
  attempt: number;
  /** This counts one call's reports from 0, so a gap shows that some were missed. */
  index: number;
  data: Json;
  /** The report comes after this event of the run. */
  revision: number;
}

export interface ReportServices {
  hostedState(id: string): RunState | undefined;
  /** It is given each report once for the step's own run, and once for each run above that. */
  onProgress: ((progress: StepProgress) => void) | undefined;
}

type Of<Type extends News['type']> = News & { type: Type };

/** Passes on what a handler reports while it works. A fact that has not been given its time is still in the queue. */
export class AttemptReports {
  #charge: Of<'credits_charged'> | undefined;
  #checkpoints: { news: Of<'checkpoint_saved'>; waiters: (() => void)[] }[] | undefined;
  #reported = 0;

  constructor(
    private readonly services: ReportServices,
    private readonly run: OwnedRun,
    private readonly effect: CallEffect,
  ) {}

  charge(credits: number): void {
    if (this.#charge && !('at' in this.#charge)) this.#charge.credits += credits;
    else this.run.submit((this.#charge = { type: 'credits_charged', key: this.effect.key, credits }));
  }

  /** A checkpoint replaces one that is still in the queue, so a handler that does not await them cannot flood the store. */
  checkpoint(value: Json, stored: () => void): void {
    const last = (this.#checkpoints ??= []).at(-1);
    if (last && !('at' in last.news)) {
      last.news.value = value;
      last.waiters.push(stored);
      return;
    }
    const { key, attempt } = this.effect;
    const news: Of<'checkpoint_saved'> = { type: 'checkpoint_saved', key, attempt, value };
    this.#checkpoints.push({ news, waiters: [stored] });
    this.run.submit(news);
  }

  /** Says that every fact which has been given its time is durable. */
  noteStored(): void {
    while (this.#checkpoints?.[0] && 'at' in this.#checkpoints[0].news)
      for (const stored of this.#checkpoints.shift()!.waiters) stored();
  }

  progress(data: Json): void {
    const { onProgress } = this.services;
    if (!onProgress) return;
    const { attempt } = this.effect;
    const index = this.#reported++;
    let key = this.effect.key;
    for (let state: RunState | undefined = this.run.state; state;) {
      const { id, parent }: RunState['start'] = state.start;
      onProgress({ run_id: id, key, attempt, index, data, revision: state.revision });
      key = `${parent?.key}/${key}`;
      state = parent && this.services.hostedState(parent.id);
    }
  }
}

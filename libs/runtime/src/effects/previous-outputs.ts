import type { RunState, StepError } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import type { Plan } from '#libs/flow';
import type { PastRuns, Series } from '../reading/past-runs.js';
import type { RunReader } from '../reading/run-reader.js';

/** A run that is about to begin. `key` is the value of its concurrency key. */
export interface Beginner {
  plan: Plan;
  key: string | undefined;
  retry_of: string | undefined;
}

/** What a run sees as `run.previous`. A retry sees what its original saw: the first run in its chain that began. */
export class PreviousOutputs {
  constructor(
    private readonly reader: RunReader,
    private readonly pastRuns: () => Promise<PastRuns>,
  ) {}

  async seenBy({ plan, key, retry_of }: Beginner): Promise<JsonObject | undefined> {
    const original = await this.#originalOf(retry_of);
    if (original?.plan.reads_previous) return original.begun.previous;
    const pastRuns = await this.pastRuns();
    const series = seriesOf(plan, key);
    const latest = await pastRuns.latest(series, original?.start.id);
    if (latest || !series.key) return latest?.outputs;
    // When a flow gains a key, each value of it goes on from the runs that had none.
    const keyless = await pastRuns.latest({ ...series, key: '' }, original?.start.id);
    return keyless && !(await this.reader.begin(keyless.id)).plan.concurrency?.key ? keyless.outputs : undefined;
  }

  /** Refuses a retry whose work another run has done since, going on from the same `run.previous`. */
  async conflictOf({ plan, retry_of }: Beginner): Promise<StepError | undefined> {
    const original = await this.#originalOf(retry_of);
    if (!original || !(original.plan.reads_previous || plan.reads_previous)) return undefined;
    const series = seriesOf(original.plan, original.start.gates?.key?.value);
    const cover = await (await this.pastRuns()).coverOf(series, retry_of!);
    if (cover === undefined) return undefined;
    const message = `Run ${original.start.id} goes on from run.previous, and ${cover} has since completed that work. A retry would do it twice.`;
    return { code: 'conflict', message };
  }

  async #originalOf(retry_of: string | undefined): Promise<RunState | undefined> {
    const { chains } = this.reader;
    for (const { id, gates } of retry_of === undefined ? [] : await chains.lineTo(retry_of)) {
      const state = await chains.atGates(id);
      if (!gates || state.begun !== state.start) return state;
    }
    return undefined;
  }
}

function seriesOf({ name, concurrency }: Plan, key: string | undefined): Series {
  return { flow: name, key: concurrency?.key ? key : undefined };
}

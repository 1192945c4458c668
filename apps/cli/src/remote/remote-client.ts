import { createClient, type EddyClient } from '#libs/client';
import {
  Refusal,
  type FollowOptions,
  type LoopProgress,
  type RunView,
  type ShowOptions,
  type StepView,
} from '#libs/sdk';
import type { Client } from '../client.js';
import { commitFile, demandRunOf, unlessMissing } from './commit-file.js';
import { itemsOf, PAGE } from './pages.js';

type Rest = (run: RunView) => boolean;

const HELD = new Set<RunView['status']>(['waiting', 'queued', 'paused']);

/** The runs of a server, behind the same calls as those of a folder. */
export class RemoteClient implements Client {
  readonly api: EddyClient;
  readonly #closing = new AbortController();
  #loops: LoopProgress[] = [];

  constructor(url: string, apiKey: string | undefined) {
    if (!/^[!-~]+$/.test(apiKey?.trim() ?? '')) {
      throw Refusal.of('usage', "--server needs one of the server's keys in EDDY_API_KEY.");
    }
    this.api = createClient({ url, apiKey: apiKey!.trim() });
  }

  readonly run: Client['run'] = async (file, { inputs, labels, breakpoints, runId: id, ...follow } = {}) => {
    const known = id === undefined ? undefined : await this.api.runs.get(id).catch(unlessMissing);
    if (known) demandRunOf(file as string, known);
    const { name, version } = known
      ? { name: known.flow, version: undefined }
      : await commitFile(this.api, file as string);
    return this.#follow(await this.api.runs.start(name, { inputs, labels, breakpoints, id, version }), follow);
  };

  readonly resume: Client['resume'] = async (id, follow) => {
    const run = await this.api.runs.get(id);
    return this.#follow(run.status === 'paused' ? await this.api.runs.resume(id) : run, follow);
  };

  readonly setBreakpoints: Client['setBreakpoints'] = (id, nodes) => this.api.runs.setBreakpoints(id, nodes);

  readonly approve = this.#answering('approved');
  readonly reject = this.#answering('rejected');

  readonly retry: Client['retry'] = async (id, { flow, runId, from, keep, breakpoints, ...follow } = {}) => {
    const fixed = flow && (await commitFile(this.api, flow as string, (await this.api.runs.get(id)).flow));
    const version = fixed ? fixed.version : undefined;
    return this.#follow(await this.api.runs.retry(id, { id: runId, from, keep, breakpoints, version }), follow);
  };

  readonly cancel: Client['cancel'] = async (id, follow) => {
    const run = await this.api.runs.get(id);
    return this.#follow(run.ended_at === null ? await this.api.runs.cancel(id) : run, follow, () => false);
  };

  readonly emit: Client['emit'] = (event, options) => this.api.emit({ event, ...options });

  readonly show: Client['show'] = async (id, options = {}) =>
    this.#withSteps(await this.api.runs.get(id, { at: options.to }), options);

  readonly replay: Client['replay'] = async (id, options = {}) =>
    this.#withSteps(await this.api.runs.replay(id, options.to), options);

  readonly events: Client['events'] = (id, { after } = {}) =>
    itemsOf((cursor) => this.api.runs.events(id, { limit: PAGE, ...(cursor ? { cursor } : { after }) }));

  readonly runs: Client['runs'] = async ({ limit = Infinity, label = [], since, until, ...filter } = {}) => {
    const query = { ...filter, label: [label].flat(), limit: Math.min(limit, PAGE) };
    const runs = [];
    for await (const run of itemsOf((cursor) => this.api.runs.list({ ...query, cursor }))) {
      if (runs.push(run) === limit) break;
    }
    return runs;
  };

  readonly stats: Client['stats'] = ({ since, until, ...filter } = {}) => {
    const [from, to] = [since, until].map((at) => (at === undefined ? undefined : new Date(at).toISOString()));
    return this.api.stats({ ...filter, since: from, until: to });
  };

  readonly planAt: Client['planAt'] = async (id, key) => {
    for (const subflow of key.split('/').slice(0, -1)) id = (await this.api.runs.step(id, subflow)).child!;
    return (await this.api.runs.source(id)).plan;
  };

  readonly vars: Client['vars'] = {
    all: () => this.api.vars.all(),
    set: (name, value) => this.api.vars.set(name, value),
    delete: async (name) => {
      const wasSet = Object.hasOwn(await this.api.vars.all(), name);
      if (wasSet) await this.api.vars.delete(name);
      return wasSet;
    },
  };

  progress(): LoopProgress[] {
    return this.#loops;
  }

  /** Only stops following. The server carries its runs on. */
  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  #answering(decision: 'approved' | 'rejected'): Client['approve'] {
    return async (id, key, { payload, onBehalfOf, ...follow } = {}) => {
      await this.api.runs.answer(id, { key, decision, payload, on_behalf_of: onBehalfOf });
      // The reply to an answer lists only the first of what else waits.
      const run = await this.api.runs.get(id);
      // A parent hears a moment later that its child was answered.
      return this.#follow(run, follow, ({ waiting }) => !waiting.some((entry) => entry.key === key));
    };
  }

  async #follow(first: RunView, { onStart, steps }: FollowOptions = {}, mayRest: Rest = () => true): Promise<RunView> {
    const { signal } = this.#closing;
    const rests: Rest = (run) => run.ended_at !== null || (HELD.has(run.status) && mayRest(run));
    let run = first;
    onStart?.(run.id);
    try {
      for await (const { event, data } of rests(run) ? [] : this.api.runs.live(run.id, { events: false, signal })) {
        if (event === 'progress') this.#loops = data.loops;
        if (event === 'end') run = data;
        else if (event === 'progress' && HELD.has(data.status)) run = await this.api.runs.get(run.id);
        if (rests(run)) break;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      return run;
    }
    return this.#withSteps(run, { steps });
  }

  async #withSteps(run: RunView, { steps: wanted, onStep, to }: ShowOptions): Promise<RunView> {
    if (!wanted && !onStep) return run;
    const steps: StepView[] = [];
    for await (const listed of itemsOf((cursor) => this.api.runs.steps(run.id, { cursor, limit: PAGE }))) {
      if (listed.started_revision > run.revision) break;
      let step: StepView = listed;
      if (to !== undefined && (listed.ended_revision ?? 0) > to) step = unfinished(listed, run);
      else if (listed.truncated) step = await this.#whole(run.id, listed.key);
      if (onStep) onStep(step);
      else steps.push(step);
    }
    return { ...run, steps };
  }

  async #whole(id: string, key: string): Promise<StepView> {
    const { params, attempt_log, ...step } = await this.api.runs.step(id, key);
    return step;
  }
}

/** The server lists steps as they are now. */
function unfinished(step: StepView, { waiting }: RunView): StepView {
  const status = waiting.some(({ key }) => key === step.key) ? 'waiting' : 'running';
  return { ...step, status, outcome: null, output: null, error: null, ended_at: null, ended_revision: null };
}

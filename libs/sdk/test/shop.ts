import { createEngine, type Engine, type EngineOptions, type HandlerContext, type RetryOptions } from '#libs/sdk';

const engines: Engine[] = [];
afterEach(() => Promise.all(engines.splice(0).map((engine) => engine.close())));

/** An engine whose handler `work` records its calls, and fails for the values of `v` that are in `broken`. */
export class Shop {
  readonly calls: { v: any; key: string; undoes?: string }[] = [];
  readonly engine: Engine;
  broken: unknown[] = [];

  constructor(options: EngineOptions = {}) {
    const run = ({ v }: any, { idempotencyKey: key, undoes }: HandlerContext) => {
      this.calls.push({ v, key, undoes });
      if (this.broken.includes(v)) throw new Error(`${v} is broken`);
      return v;
    };
    const handlers = { work: run, paid: { run, price: { per_call: 2 } }, ...options.handlers };
    this.engine = createEngine({ memory: options.data === undefined, recover: false, ...options, handlers });
    engines.push(this.engine);
  }

  get called() {
    return this.calls.map(({ v }) => v);
  }

  /** Starts the run `r1`. */
  run(flow: any, broken: unknown[] = [], inputs?: object) {
    this.broken = broken;
    return this.engine.run(flow, { runId: 'r1', inputs });
  }

  /** Gives the retry, the values that it called for, and those of them whose idempotency key had been used before. */
  async retry(id: string, { broken = [], ...options }: Omit<RetryOptions, 'flow'> & Retrying = {}) {
    this.broken = broken;
    const before = this.calls.length;
    const used = new Set(this.calls.map(({ key }) => key));
    const run = await this.engine.retry(id, options);
    await this.engine.replay(run.id);
    const calls = this.calls.slice(before);
    const sameKey = calls.filter(({ key }) => used.has(key));
    return { ...run, called: calls.map(({ v }) => v), sameKey: sameKey.map(({ v }) => v) };
  }
}

type Retrying = { broken?: unknown[]; flow?: any };

export const work = (v: unknown, params = {}) => ({ handler: 'work', params: { v, ...params } });
export const undoable = (v: string, params = {}) => ({ ...work(v, params), compensate: work(`undo ${v}`) });
export const subflow = (flow: string, params = {}) => ({ type: 'subflow', flow, params });
export const set = (values: Record<string, string>) => ({
  type: 'set_vars',
  assignments: Object.entries(values).map(([name, expr]) => ({ name, expr })),
});

/** A flow from its nodes by id. A node is a step unless it has a type. */
export function graph(nodes: Record<string, object>, edges: string[], rest = {}): any {
  const all = Object.entries<object>({ start: { type: 'start' }, ...nodes });
  return { nodes: all.map(([id, node]) => ({ id, type: 'step', ...node })), edges, ...rest };
}

const ONWARD: Record<string, string> = { approval: 'approved', wait_event: 'received' };

/** A flow whose nodes run one after another. */
export function chain(nodes: Record<string, any>, rest = {}) {
  const hops = Object.entries(nodes).map(([id, { type }]) => `${id}.${ONWARD[type] ?? 'success'}`);
  return graph(nodes, [['start', ...hops, 'END'].join(' -> ')], rest);
}

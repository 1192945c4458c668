import {
  evolve,
  Program,
  Replay,
  restoreSnapshot,
  takeSnapshot,
  RunActor,
  RunState,
  Trace,
  viewOf,
  type AttemptResult,
  type CallEffect,
  type Effect,
  type Inspect,
  type News,
  type RunEvent,
  type RunLimits,
} from '#libs/engine';
import { checkInputs, compileFlow, type PlanBundle } from '#libs/flow';

const handlers = new Map([
  ['work', { outcomes: ['again', 'other'], required: [] }],
  ['paid', { outcomes: [], required: [], price: { per_call: 0.1 } }],
  ['wordy', { outcomes: [], required: [], price: { per_character: 1 } }],
]);

const LIMITS = { turn_events: 1000, turn_bytes: 1e9, turn_operations: 1e9, open_iterations: 1e6, bytes_held: 1e9 };

export const start = { id: 'start', type: 'start' };
export const step = (id: string, params = {}, more = {}) => ({ id, type: 'step', handler: 'work', params, ...more });
export const set = (id: string, values: Record<string, string>) => ({
  id,
  type: 'set_vars',
  assignments: Object.entries(values).map(([name, expr]) => ({ name, expr })),
});
export const when = (id: string, condition: string) => ({ id, type: 'branch', cases: [{ id: 'y', when: condition }] });
export const loop = (id: string, fields: object) => [
  { id, type: 'loop', ...fields },
  { id: `${id}_end`, type: 'loop_end', loop_ref: id },
];
export const thrown = (message = 'boom'): AttemptResult => ({ error: { code: 'step_error', message } });

/** `work` gives back its parameters, and throws when `throws` is among them. */
export const work = ({ params }: CallEffect): AttemptResult => (params.throws ? thrown() : { output: params });

export function compile(flow: object, child?: object): PlanBundle {
  const { bundle, diagnostics } = compileFlow(flow, { handlers, findFlow: (key) => child && { key, source: child } });
  if (!bundle) throw new Error(diagnostics.map(({ code, message }) => `${code}: ${message}`).join('\n'));
  return bundle;
}

/** Drives the engine with no store and no clock: facts go in, and its decisions and effects are there to look at. */
export class Rig {
  /** As they would come back from a store. */
  readonly appends: RunEvent[][] = [];
  readonly effects = new Map<string, Effect>();
  readonly program: Program;
  actor: RunActor;
  now = 1000;

  constructor(
    flow: object,
    private readonly options: {
      inputs?: object;
      limits?: Partial<RunLimits>;
      bundle?: PlanBundle;
      start?: object;
      inspect?: Inspect;
    } = {},
  ) {
    this.program = new Program(options.bundle ?? compile(flow));
    const { inputs } = checkInputs(this.program.plan, options.inputs) as any;
    const limits = { ...LIMITS, ...options.limits };
    const ids = { id: 'r', flow: 'flow', bundle: 'b', plan: 'p', seed: 'seed', owner: 'first', ...options.start };
    const fact = { type: 'run_started', vars: {}, ...ids, inputs, limits, at: this.now } as const;
    this.actor = RunActor.start(this.program, fact, undefined, options.inspect);
    this.#store();
  }

  get events(): RunEvent[] {
    return this.appends.flat();
  }

  get calls(): CallEffect[] {
    return [...this.effects.values()].filter((effect) => effect.type === 'call');
  }

  get calling(): string[] {
    return this.calls.map(({ key }) => key);
  }

  /** Gives the types of the events that it led to. */
  feed(news: News): string[] {
    this.actor.feed({ ...news, at: this.now });
    return this.#store().map(({ type }) => type);
  }

  finish(key: string, result?: AttemptResult): string[] {
    const call = this.effects.get(key) as CallEffect;
    if (call?.type !== 'call') throw new Error(`${key} is not among ${this.calling}`);
    return this.feed({ type: 'attempt_ended', key, attempt: call.attempt, ...(result ?? work(call)) });
  }

  tick(ms: number): string[] {
    this.now += ms;
    return this.feed({ type: 'timer_fired' });
  }

  answer(key: string, decision: 'approved' | 'rejected' = 'approved'): string[] {
    return this.feed({ type: 'approval_answered', key, decision, payload: null, by: 'tester' });
  }

  /** Throws the actor away and spawns another from the stored events, or from a snapshot. */
  crash({ snapshot = false } = {}): this {
    const { state } = this.actor;
    const stored = snapshot && JSON.parse(JSON.stringify(takeSnapshot(state, Infinity)));
    this.effects.clear();
    const restored = stored ? restoreSnapshot(this.program, state.start, stored)! : this.fold();
    this.actor = new RunActor(restored, undefined, this.options.inspect);
    this.feed({ type: 'run_claimed', owner: 'next' });
    return this;
  }

  /** Does the next thing that the run is waiting for, and says whether there was one. */
  proceed(pick = (calls: CallEffect[]) => calls[0]!): boolean {
    const { state } = this.actor;
    const suspect = this.calls.length === 0 && state.suspects.first;
    if (state.hasYielded) this.feed({ type: 'run_continued' });
    else if (suspect) this.feed({ type: 'isolation_granted', key: suspect.key, alone: true });
    else if (this.calls.length > 0) this.finish(pick(this.calls).key);
    else if (state.nextDue < Infinity) this.tick(state.nextDue - this.now);
    else return false;
    return true;
  }

  run() {
    while (this.proceed());
    return this.view();
  }

  fold(watch?: (state: RunState) => void): RunState {
    const [first, ...rest] = this.events;
    const state = new RunState(this.program, first as any);
    watch?.(state);
    for (const event of rest) evolve(state, event);
    return state;
  }

  /** The run as its stored events give it, having checked that the live actor and a replay agree with that. */
  view() {
    const replay = new Replay(this.program);
    for (const events of this.appends) expect(replay.check(events)).toBeUndefined();
    let trace!: Trace;
    const view = viewOf(this.fold((state) => (trace = new Trace(state))));
    expect(viewOf(this.actor.state)).toEqual(view);
    const last = this.events.find(({ type }) => type === 'run_ended');
    if (last) expect('uncompensated' in last).toBe(view.uncompensated.length > 0);
    const by = Object.fromEntries(trace.steps.map((entry) => [entry.key, entry]));
    return { ...view, steps: trace.steps, by, order: trace.steps.map(({ key }) => key) };
  }

  #store(): RunEvent[] {
    const events = JSON.parse(JSON.stringify(this.actor.takeEvents()));
    if (events.length > 0) this.appends.push(events);
    for (const effect of this.actor.takeEffects()) {
      if (effect.type === 'none') this.effects.delete(effect.key);
      else this.effects.set(effect.key, effect);
    }
    return events;
  }
}

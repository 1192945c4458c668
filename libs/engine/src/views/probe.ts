import { compileValue, toText, type Reference, type Scope } from '#libs/expression';
import type { PlanCall, PlanNode, SetVarsNode } from '#libs/flow';
import { cloneJson, isJsonObject, type Json } from '#libs/json';
import { retryView } from '../decide/attempts.js';
import { assign } from '../decide/control-nodes.js';
import { Decider } from '../decide/decider.js';
import { conditionView } from '../decide/loops.js';
import { renderParams, undoScope } from '../decide/steps.js';
import { expressionError, ValueError } from '../decide/value-error.js';
import type { EventOf, Identity, RunEvent } from '../events.js';
import { Program } from '../program.js';
import { pin } from '../scope.js';
import { MASK, withoutMarks } from '../secrets/marks.js';
import { Activation } from '../state/activation.js';
import { Call } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { StepResult, UnsureResult } from '../state/step-result.js';
import type { Frame, Viewpoint } from '../state/tree.js';
import { nodeOf } from './inspection.js';

/** A text to try in the place of one of a flow's fields. */
export type Draft = {
  /** The flow's `outputs` belong to no node. */
  node?: string;
  /** The field's path in a graph's node, such as `params`, `url`. The `if` of a nested flow's entry is `if`. */
  field: string[];
  /** For one of a node's `assignments`, these come before it. */
  earlier?: SetVarsNode['assignments'];
} & ({ expression: string } | { template: Json });

/** One moment at which the run evaluated the field. */
export interface Trial {
  key: string | null;
  iteration_path: number[];
  /** The field was evaluated just after this event. */
  revision: number;
  /** Gives the draft's value there, and may be called only before the fold goes on. */
  evaluate: () => TrialResult;
}

/** With `stand_ins`, the mask stands for what `secret`, `env` and `file` would give. */
export type TrialResult = { value?: Json; error?: string; stand_ins?: true };

/** The engine uses these values to decide something, and these as text. */
const DECIDING = /^(if|condition|count)$|\.when$/;
const TEXTS = /^(prompt|correlation|fail|message)$/;
const STAND_INS = { secret: (): string => MASK, env: (): string => MASK, file: (): string => MASK };

/**
 * Watches a fold, and stops wherever the engine evaluated a field. Each decision is applied as it is made, so the state
 * just before a decision is the one that it was made in. The engine's own functions then make the scope and the value.
 */
export class Probe {
  /** The field is evaluated for the executions of this node, which for an `if` is one that the compiler added. */
  readonly node: PlanNode | undefined;
  /** Evaluating the draft has taken so many operations so far. */
  operations = 0;
  readonly #decider: Decider;
  /** `#call` is the part of the node that the field is in, and `#within` is the rest of the field's path. */
  readonly #call: 'step' | 'undo' | 'notice';
  readonly #within: string[];
  /** Holds what each open step saw at its start, for its compensation. */
  readonly #seen = new Map<string, Viewpoint>();

  constructor(
    private readonly state: RunState,
    private readonly draft: Draft,
    private readonly found: (trial: Trial) => void,
  ) {
    const { bundle, nodes, plan } = state.program;
    const [first, ...rest] = draft.field;
    const added = (type: string): PlanNode | undefined =>
      plan.nodes.find((node) => node.added_for === draft.node && node.type === type);
    this.node =
      draft.node === undefined
        ? undefined
        : ((first === 'if' ? (added('branch') ?? added('fork')) : undefined) ?? nodes.get(draft.node));
    this.#call = first === 'compensate' ? 'undo' : first === 'notify' ? 'notice' : 'step';
    this.#within = this.#call === 'step' ? draft.field : rest;
    // The run's own program is shared, and would keep every draft that it had compiled.
    this.#decider = new Decider(state, undefined, new Program(bundle, state.start.plan));
  }

  /** Takes an event that is about to be applied. */
  before(event: RunEvent): void {
    const [part] = this.#within;
    if (!this.node) return this.#atOutputs(event);
    if (part === 'retry') return;
    if (this.#call === 'undo') return this.#atCompensation(event);
    if (part === 'collect') return this.#atCollect(event);
    if (part === 'condition') return this.#atCondition(event);
    const start = this.#startIn(event);
    if (!start) return;
    const { key, frame } = start;
    this.#report(key, frame.path, () => this.#valueIn(frame));
  }

  /** Takes an event that has just been applied. */
  after(event: RunEvent): void {
    if (this.#within[0] !== 'retry' || event.type !== 'attempt_ended' || !event.error) return;
    const { key, output = null, error } = event;
    const call = this.state.execution(key, Call);
    if (call.node !== this.node || call.role !== this.#call) return;
    this.#report(key, call.undoes?.path ?? call.lane.frame.path, () =>
      this.#valueIn(retryView(this.state, call, this.#references, output, error)),
    );
  }

  #startIn(event: RunEvent): { key: string; frame: Frame } | undefined {
    if (!('lane' in event && 'key' in event) || 'index' in event || 'to' in event) return undefined;
    const { key, lane } = event;
    return key === this.state.nextKey(this.node!.id) ? { key, frame: this.state.lane(lane).frame } : undefined;
  }

  #afterEarlier(before: Viewpoint): Viewpoint {
    if (!this.draft.earlier) return before;
    const { view, error } = assign(this.#decider, before, this.draft.earlier);
    if (error) throw new ValueError(error.message);
    return view;
  }

  #atOutputs(event: RunEvent): void {
    const completes = 'ending' in event && !('key' in event) && event.ending.status === 'completed';
    const error = event.type === 'run_unwinding' && event.stop.status === 'failed' ? event.stop.error : undefined;
    const failsOnOutput = error?.code === 'expression_error' && error.node === null;
    if ((completes && !this.state.over) || failsOnOutput) this.#report(null, [], () => this.#valueIn(this.state.root));
  }

  #atCollect(event: RunEvent): void {
    let frame: Frame | undefined;
    if (event.type === 'iteration_ended' && event.status === 'returned')
      frame = this.state.execution(event.key, Activation).open.get(event.index);
    // A lane that has returned can fail in its loop's name only on `collect`.
    if (event.type === 'lane_failed' && event.error.node === this.node!.id) frame = this.state.lane(event.lane).frame;
    if (!frame?.returned || frame.activation?.node !== this.node) return;
    this.#report(frame.activation!.key, frame.path, () => this.#valueIn(frame));
  }

  #atCondition(event: RunEvent): void {
    const followsTest =
      event.type === 'loop_draining'
        ? event.reason !== undefined || event.error !== undefined
        : event.type === 'iteration_started' || event.type === 'loop_delayed';
    if (!followsTest) return;
    const loop = this.state.execution((event as EventOf<'loop_delayed'>).key, Activation);
    const view = loop.node === this.node && loop.phase === 'admitting' && conditionView(loop);
    if (!view) return;
    const index = loop.node.mode === 'until' ? loop.started - 1 : loop.started;
    this.#report(loop.key, [...loop.lane.frame.path, index], () => this.#valueIn(view));
  }

  /** A compensation's parameters are made as its step ends, from what the step saw at its start. */
  #atCompensation(event: RunEvent): void {
    const { id } = this.node!;
    const start = this.#startIn(event);
    if (start && event.type === 'step_started')
      this.#seen.set(start.key, pin(this.state, start.frame, this.#references));
    if (start && event.type === 'node_ran' && event.reused) {
      const result = new StepResult(id, event.output ?? null, event.outcome!, undefined, 0);
      this.#reportUndo(start.key, start.frame, start.frame, result, event.made_by);
    }
    if (event.type !== 'node_ended' || nodeOf(event.key) !== id) return;
    const { key, outcome, error, cancelled, undo } = event;
    const saw = this.#seen.get(key);
    const succeeded = !error && !cancelled;
    this.#seen.delete(key);
    if (!saw || !(succeeded || undo)) return;
    const { lane, output } = this.state.execution(key, Call);
    const result = succeeded ? new StepResult(id, output, outcome!, undefined, 0) : new UnsureResult(id, error);
    this.#reportUndo(key, lane.frame, saw, result);
  }

  #reportUndo(key: string, { path }: Frame, saw: Viewpoint, result: StepResult, madeBy?: Identity): void {
    this.#report(key, path, () =>
      this.#valueIn(saw, undoScope(this.state, this.node!, this.#references, saw, result, madeBy)),
    );
  }

  #report(key: string | null, iteration_path: number[], evaluate: () => TrialResult): void {
    this.found({
      key,
      iteration_path,
      revision: this.state.revision,
      evaluate: () => {
        try {
          const { value, ...rest } = this.#decider.meter.run(evaluate);
          return value === undefined ? rest : { value: withoutMarks(cloneJson(value)), ...rest };
        } catch (thrown) {
          return { error: withoutMarks(expressionError(thrown).message) };
        } finally {
          this.operations += this.#decider.meter.reset();
        }
      },
    });
  }

  get #references(): readonly Reference[] {
    const { draft } = this;
    const { program } = this.#decider;
    return ('expression' in draft ? program.expression(draft.expression) : program.value(draft.template)).references;
  }

  #valueIn(before: Viewpoint, scope?: Scope): TrialResult {
    const view = this.#afterEarlier(before);
    const { draft, node } = this;
    const decider = this.#decider;
    const name = node ? this.#within.join('.') : '';
    if ('expression' in draft)
      return {
        value: DECIDING.test(name) ? decider.peek(draft.expression, view) : decider.evaluate(draft.expression, view),
      };
    if (/^(params|limit)\b/.test(name) && node!.type !== 'subflow')
      return this.#ofCall(draft.template, scope ?? decider.scope(view));
    const value = decider.render(draft.template, view);
    return { value: TEXTS.test(name) ? toText(value) : value };
  }

  #ofCall(template: Json, scope: Scope): TrialResult {
    const node = this.node as PlanCall & { compensate?: PlanCall; notify?: PlanCall };
    const call = { step: node, undo: node.compensate, notice: node.notify }[this.#call] as PlanCall;
    const [part, ...path] = this.#within;
    if (part === 'limit') {
      const limit = { key: toText(template), per_seconds: 1 };
      return { value: renderParams(this.#decider, { ...call, params: {}, limit }, scope).limit_key };
    }
    // A parameter's name can change how it is rendered, as a URL's does.
    const name = path.length === 1 ? path[0]! : 'value';
    const isWhole = path.length === 0 && isJsonObject(template);
    const given = isWhole ? template : { [name]: template };
    const { params, late } = renderParams(this.#decider, { ...call, params: given, limit: undefined }, scope);
    if (!late) return { value: isWhole ? params : params[name] };
    const options = { missing: late.missing, url: !isWhole && late.templates[0]!.url };
    return { value: compileValue(template, options).render(scope, { helpers: STAND_INS }), stand_ins: true };
  }
}

import { Meter } from '#libs/expression';
import { DEPTH_MAX, measure, type Json, type JsonObject } from '#libs/json';
import type { PlanNode } from '#libs/flow';
import type { Decision, Failure, RunEvent, Stop } from '../events.js';
import { evolve } from '../fold/evolve.js';
import type { Recall } from '../redo/precedent.js';
import { RunScope } from '../scope.js';
import { evaluateMasked, renderMasked } from '../secrets/derive.js';
import type { Lane, Viewpoint } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { refuseMaskedRead } from './masked-text.js';
import { ValueError } from './value-error.js';

/** What the run's machine must hear of before anything else is decided. */
export type Signal =
  /** With `drain`, the attempts in flight finish first. */
  | { type: 'must_stop'; stop: Stop; drain: boolean }
  | { type: 'completed'; outputs: JsonObject }
  | { type: 'breakpoint_reached'; before: string }
  | { type: 'unwound' };

/** Where a node is about to run, and the key that it will get. */
export interface Site<Node extends PlanNode = PlanNode> {
  lane: Lane;
  node: Node;
  key: string;
}

/** Makes one run's decisions. Each is applied as it is made, so the next one sees it. */
export class Decider {
  events: RunEvent[] = [];
  signal: Signal | undefined = undefined;
  /** Counts the expressions that lead to one decision. */
  readonly meter = new Meter();
  /** Counts the work of all the expressions behind `events`. */
  operations = 0;
  #turnEvents = 0;
  #turnOperations = 0;
  #turnBytes = 0;

  constructor(
    readonly state: RunState,
    readonly recall: Recall | undefined,
    /** This compiles and keeps the expressions. */
    readonly program = state.program,
  ) {}

  beginTurn(): void {
    this.#turnEvents = this.#turnBytes = this.#turnOperations = 0;
    this.meter.reset();
  }

  /** Whether to go on deciding, rather than yield or wait for the machine. */
  get mayGoOn(): boolean {
    const { turn_events, turn_bytes, turn_operations } = this.state.start.limits;
    return (
      !this.signal &&
      this.#turnEvents < turn_events &&
      this.#turnBytes < turn_bytes &&
      this.#turnOperations < turn_operations
    );
  }

  emit(decision: Decision): void {
    const operations = this.meter.reset();
    this.operations += operations;
    this.#turnOperations += operations;
    this.#turnEvents += 1;
    this.events.push(decision);
    evolve(this.state, decision);
  }

  takeSignal(): Signal | undefined {
    const { signal } = this;
    this.signal = undefined;
    return signal;
  }

  /** The first reason to stop is the one that stands. */
  stop(stop: Stop, drain = false): void {
    if (this.state.isLive) this.signal ??= { type: 'must_stop', stop, drain };
  }

  /** Fails the run, past every edge and policy. */
  fail(error: Failure, drain = false): void {
    this.stop({ status: 'failed', error }, drain);
  }

  scope(view: Viewpoint): RunScope {
    return new RunScope(this.state, view);
  }

  /** Evaluates a value that is not kept. The value decides something, so it may not rest on masked text. */
  peek(source: string, view: Viewpoint): Json {
    const expression = this.program.expression(source);
    refuseMaskedRead(this.state, this.scope(view), (scope) => expression.evaluate(scope));
    return expression.evaluate(this.scope(view));
  }

  evaluate(source: string, view: Viewpoint): Json {
    const { program } = this;
    const { holdsMasked } = this.state;
    const scope = this.scope(view);
    return this.keep(holdsMasked ? evaluateMasked(program, source, scope) : program.expression(source).evaluate(scope));
  }

  render(template: Json, view: Viewpoint): Json {
    const { program } = this;
    const { holdsMasked } = this.state;
    const scope = this.scope(view);
    return this.keep(
      (holdsMasked ? renderMasked(program, template, scope) : program.value(template).render(scope)) ?? null,
    );
  }

  /** Every value that goes into a decision comes through here. */
  keep<Value extends Json>(value: Value): Value {
    const bytes = measure(value);
    if (bytes === Infinity) throw new ValueError(`The value nests more than ${DEPTH_MAX} levels deep.`);
    const { bytes_held } = this.state.start.limits;
    if (bytes > bytes_held)
      throw new ValueError(`The value is larger than the ${bytes_held} bytes that a run may hold.`);
    this.#turnBytes += bytes;
    return value;
  }
}

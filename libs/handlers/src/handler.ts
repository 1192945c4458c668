import type { HandlerDeclaration } from '#libs/flow';
import type { FailOptions, Report } from './report.js';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Parameters come from a flow file, unchecked.
type AnyParams = any;

export interface HandlerContext<Outcome extends string = string> {
  readonly runId: string;
  /** Which execution of the step this is: `id`, then `id#2`. */
  readonly key: string;
  /** Counts from 1. */
  readonly attempt: number;
  /** The same across retries and restarts. */
  readonly idempotencyKey: string;
  /** In a compensation: the idempotency key of the step that it undoes. */
  readonly undoes: string | undefined;
  /** Aborted when the attempt times out or is cancelled. */
  readonly signal: AbortSignal;
  /** Return this to leave the step by one of the handler's outcomes. */
  outcome(this: void, name: Outcome | 'success' | 'failure', output?: unknown): Report;
  /** Return this to fail the attempt and keep an output. */
  fail(this: void, message: string, output?: unknown, options?: FailOptions): Report;
  /** Adds credits to the price of this attempt. */
  charge(this: void, credits: number): void;
}

/** What it returns, or its promise resolves to, is the step's output. */
export type HandlerFunction<Params = AnyParams, Outcome extends string = string> = (
  params: Params,
  ctx: HandlerContext<Outcome>,
) => unknown;

export interface HandlerDefinition<Params = AnyParams, Outcome extends string = string> {
  run: HandlerFunction<Params, NoInfer<Outcome>>;
  /** On top of `success` and `failure`. */
  outcomes?: readonly Outcome[];
  /** The parameters that a step must be given. */
  required?: readonly (keyof NoInfer<Params> & string)[];
  /** The type of payload that it takes in a pipeline. */
  input?: string;
  /** The type of payload that it leaves in a pipeline. */
  output?: string;
  /** In credits, for each attempt. */
  price?: HandlerDeclaration['price'];
}

export type Handler<Params = AnyParams, Outcome extends string = string> =
  HandlerFunction<Params, Outcome> | HandlerDefinition<Params, Outcome>;

export type Handlers = Readonly<Record<string, Handler>>;

export type HandlerParams<H> = H extends { run: infer Run }
  ? HandlerParams<Run>
  : H extends (params: infer Params, ctx: never) => unknown
    ? Params
    : never;

/** A handler's own outcomes. */
export type HandlerOutcomes<H> = H extends { outcomes?: readonly (infer Outcome extends string)[]; run: unknown }
  ? Outcome
  : never;

/** Infers a handler's parameters from its function, and holds `ctx.outcome` to the outcomes that it lists. */
export function defineHandler<Params = AnyParams, const Outcome extends string = never>(
  handler: HandlerFunction<Params, NoInfer<Outcome>> | HandlerDefinition<Params, Outcome>,
): HandlerDefinition<Params, Outcome> {
  return typeof handler === 'function' ? { run: handler } : handler;
}

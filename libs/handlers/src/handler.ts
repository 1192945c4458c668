import type { LogLevel } from '#libs/engine';
import type { HandlerDeclaration } from '#libs/flow';
import type { FailOptions, Report } from './report.js';
import type { StandardSchema } from './standard-schema.js';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Parameters come from a flow file, unchecked.
type AnyParams = any;

type LogFunction = (message: unknown, data?: unknown) => void;

/** Called by itself, it logs at the level `info`. */
export type Logger = LogFunction & Record<LogLevel, LogFunction>;

export interface HandlerContext<Outcome extends string = string> {
  readonly runId: string;
  /** The key names this execution of the step: `id`, then `id#2`. */
  readonly key: string;
  /** Attempts count from 1. */
  readonly attempt: number;
  /** This key stays the same across retries and restarts. */
  readonly idempotencyKey: string;
  /** In a compensation, this is the idempotency key of the step that is being undone. */
  readonly undoes: string | undefined;
  /** If the run is traced, this names the attempt's span in the W3C's format. */
  readonly traceparent: string | undefined;
  /** The signal is aborted when the attempt times out or is cancelled. */
  readonly signal: AbortSignal;
  /** Return this to leave the step by one of the handler's outcomes. */
  outcome(this: void, name: Outcome | 'success' | 'failure', output?: unknown): Report;
  /** Return this to fail the attempt and keep an output. */
  fail(this: void, message: string, output?: unknown, options?: FailOptions): Report;
  /** Adds credits to the price of this attempt. */
  charge(this: void, credits: number): void;
  /** This is what an earlier attempt last gave to `checkpoint`, or undefined. */
  readonly lastCheckpoint: AnyParams;
  /** Saves a value for the next attempt. Resolves once the value is durable, and rejects if the attempt is over first. */
  checkpoint(this: void, value: unknown): Promise<void>;
  /** Sends data to the run's live feed. It is not stored. */
  progress(this: void, data: unknown): void;
  /** Writes a line to the process's log. The last lines are kept with the attempt. */
  readonly log: Logger;
}

/** The value that a handler returns, or that its promise resolves to, is the step's output. */
export type HandlerFunction<Params = AnyParams, Outcome extends string = string> = (
  params: Params,
  ctx: HandlerContext<Outcome>,
) => unknown;

/** This is a JSON Schema, or a Standard Schema such as zod's. */
export type HandlerSchema<Output = unknown> =
  StandardSchema<Output> | { readonly '~standard'?: undefined; readonly [keyword: string]: unknown };

export interface HandlerDefinition<Params = AnyParams, Outcome extends string = string> {
  run: HandlerFunction<Params, NoInfer<Outcome>>;
  /** The handler has these outcomes besides `success` and `failure`. */
  outcomes?: readonly Outcome[];
  /** A step must be given these parameters. */
  required?: readonly (keyof NoInfer<Params> & string)[];
  /** The handler is called only with parameters that fit. A Standard Schema's defaults and transforms are applied. */
  params?: HandlerSchema<Params>;
  /** The output of `success` must fit. Validation checks what a flow reads from that output. */
  returns?: HandlerSchema;
  /** In a pipeline, the handler takes a payload of this type. */
  input?: string;
  /** In a pipeline, the handler produces a payload of this type. */
  output?: string;
  /** Each attempt costs this price, in credits. */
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

/** Extracts the outcomes that a handler declares. */
export type HandlerOutcomes<H> = H extends { outcomes?: readonly (infer Outcome extends string)[]; run: unknown }
  ? Outcome
  : never;

/** Infers a handler's parameters from its function, and holds `ctx.outcome` to the outcomes that it lists. */
export function defineHandler<Params = AnyParams, const Outcome extends string = never>(
  handler: HandlerFunction<Params, NoInfer<Outcome>> | HandlerDefinition<Params, Outcome>,
): HandlerDefinition<Params, Outcome> {
  return typeof handler === 'function' ? { run: handler } : handler;
}

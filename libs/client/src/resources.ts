import type { LoopProgress, RunStatus, RunView } from '#libs/engine';
import type { StepProgress } from '#libs/runtime';
import type { Event, Operations } from './operations.js';

/** An operation's fields, less those that the client's method takes as arguments of their own. */
export type Fields<Name extends keyof Operations, Taken extends keyof Operations[Name]['request'] = never> = Omit<
  Operations[Name]['request'],
  Taken
>;

export type ExpressionQuery = Fields<'CheckExpression'>;
export type StartRequest = Fields<'StartRun', 'name' | 'wait' | 'idempotency_key'>;
export type RetryRequest = Fields<'RetryRun', 'run' | 'wait'>;
export type RunQuery = Fields<'ListRuns'>;
export type Answer = Fields<'AnswerApproval', 'id'>;
export type OrganisationSettings = Fields<'UpdateOrganisation', 'name'>;

type SearchFields = Required<Fields<'SearchRun'>>;

/** A search looks for exactly one kind of thing. */
export type Search = Partial<Pick<SearchFields, 'from' | 'backwards'>> &
  (
    | { failure: true }
    | Pick<SearchFields, 'node'>
    | Pick<SearchFields, 'expression'>
    | Pick<SearchFields, 'within' | 'index'>
  );

export type Step = Operations['GetStep']['reply'];
export type HandlerList = Operations['ListHandlers']['reply'];
export type ListedEvent = Event;

/** A server-sent event, whose `id` is the revision that it brings the reader up to. */
export type LiveEvent =
  /** This is one of the run's own events. */
  | { event: 'event'; data: ListedEvent }
  /** Progress comes at most ten times a second. Each loop has a `text` such as "iteration 3 of 12". */
  | { event: 'progress'; data: { revision: number; status: RunStatus; loops: (LoopProgress & { text: string })[] } }
  /** A step has called `ctx.progress`. */
  | { event: 'step_progress'; data: StepProgress }
  /** The ended run comes last. */
  | { event: 'end'; data: RunView };

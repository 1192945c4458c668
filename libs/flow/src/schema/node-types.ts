import * as z from 'zod/mini';
import { lazy } from '../lazy.js';
import type { PlanNode } from '../plan.js';
import {
  defaulted,
  expression,
  identifier,
  json,
  mapping,
  optional,
  positiveSeconds,
  required,
  scalarText,
  seconds,
  template,
  text,
  whole,
  withRole,
} from './fields.js';
import { triggerFields } from './trigger-fields.js';

export type NodeType = PlanNode['type'];

/** `required` must be wired, `fatal` fails the frame when it fires unwired, and `optional` just ends the path. */
type OutcomeKind = 'required' | 'fatal' | 'optional';

interface NodeTypeDefinition {
  description: string;
  outcomes: Readonly<Record<string, OutcomeKind>>;
  fields: () => z.core.$ZodShape;
}

export const OPEN_LOOP_ITERATIONS = 100;

export const commonFields = lazy(() => ({
  id: required(identifier(), 'The name that edges and expressions use for this node.'),
  trigger_limit: optional(whole(0), 'How often the node may run in one frame; 0 is no limit. 1 by default, and 0 on a cycle.'),
  parked: optional(z.boolean(), 'Keeps a node that nothing leads to, and ignores it.'),
  label: optional(scalarText(), 'The name that the editor shows.'),
  position: optional(json(), 'Where the editor draws the node.'),
  size: optional(json(), 'How big the editor draws the node.'),
  scope_id: optional(json(), 'The box that the editor draws the node in. It has no effect on a run.'),
}));

const retry = lazy(() =>
  z.strictObject({
    attempts: defaulted(whole(1), 1, 'Attempts in all, the first included.'),
    delay_seconds: defaulted(seconds(), 1, 'The pause before the second attempt.'),
    backoff: defaulted(z.number().check(z.gte(1)), 2, 'What each pause is multiplied by to give the next.'),
    max_delay_seconds: optional(seconds(), 'The longest pause. By default 300, or `delay_seconds` if that is more.'),
    jitter: defaulted(z.number().check(z.gte(0), z.lte(1)), 0.2, 'The fraction by which a pause may vary.'),
  }),
);

const callFields = lazy(() => ({
  handler: required(text(), 'The handler to call.'),
  params: defaulted(withRole(mapping(), { holds: 'template', helpers: true }), {}, 'Its parameters, as templates.'),
  timeout_seconds: defaulted(positiveSeconds(), 120, 'How long one attempt may take.'),
  retry: defaulted(retry(), {}, 'How a failed attempt is repeated.'),
}));

const limit = lazy(() =>
  optional(
    z.strictObject({
      key: required(template(), 'A template. All attempts with the same value share the limit, in any run or flow.'),
      concurrency: optional(whole(1), 'How many attempts may be in flight at once.'),
      rate: optional(z.number().check(z.gt(0)), 'How many attempts may start in `per_seconds`, evenly spread.'),
      per_seconds: defaulted(positiveSeconds(), 1, 'The period of `rate`.'),
    }),
    'Keeps calls within a limit that runs share.',
  ),
);

const headFields = lazy(() => ({
  items_expr: optional(expression(), 'An expression for the list of items, read once on entry.'),
  items: optional(z.union([z.array(json()), z.string()], 'must be a list'), 'The items, as a list or JSON text.'),
  collect: optional(expression({ inside: true }), 'An expression whose value in each iteration goes to `results`.'),
  max_parallel_iterations: defaulted(whole(1), 1, 'How many iterations may be open at once.'),
  max_failures: optional(whole(1), 'How many failed iterations fail a loop that otherwise continues.'),
}));

/**
 * Each node type is defined here once. Validation, the JSON Schema and the document types are all derived from this.
 */
export const NODE_TYPES = {
  start: {
    description: 'Where a run begins.',
    outcomes: { success: 'optional' },
    fields: triggerFields,
  },
  step: {
    description: 'Calls a handler.',
    outcomes: { success: 'optional', failure: 'fatal' },
    fields: lazy(() => ({
      ...callFields(),
      retry: defaulted(
        z.extend(retry(), {
          when: optional(expression(), 'Repeat only if this holds. It reads the failed attempt as `steps.ID`.'),
        }),
        {},
        'How a failed attempt is repeated.',
      ),
      limit: limit(),
      continue_on_error: defaulted(z.boolean(), false, 'Take `success` after a failure that the handler reports.'),
      on_interrupt: defaulted(z.enum(['retry', 'fail']), 'retry', 'What to do if a crash interrupts the call.'),
      until_join: optional(
        z.strictObject({ every_seconds: required(positiveSeconds(), 'The pause between samples.') }),
        'Makes the step a monitor, which repeats in the background until the join fires.',
      ),
      compensate: optional(
        z.strictObject({
          ...callFields(),
          limit: limit(),
          if_unsure: optional(z.boolean(), 'Also undo the step if it may have taken effect without succeeding.'),
        }),
        'The call that undoes this step if its frame fails.',
      ),
    })),
  },
  branch: {
    description: 'Takes the first case that holds, or `else`.',
    outcomes: { else: 'required', error: 'fatal', after: 'optional' },
    fields: lazy(() => ({
      branch_mode: defaulted(z.enum(['rules', 'value']), 'rules', 'Test each `when`, or compare one value.'),
      value_expr: optional(expression(), 'In value mode, an expression for the value to compare.'),
      cases: required(
        z
          .array(
            z.strictObject({
              id: required(scalarText(), 'Names the outcome `case:ID`.'),
              label: optional(scalarText(), 'The name that the editor shows.'),
              when: optional(expression(), 'In rules mode, the condition.'),
              equals: optional(json(), 'In value mode, the value to match. Both sides are compared as text.'),
            }),
          )
          .check(z.minLength(1, 'must hold at least one case')),
        'The cases, in the order that they are tried.',
      ),
    })),
  },
  set_vars: {
    description: 'Writes run variables.',
    outcomes: { success: 'optional', error: 'fatal' },
    fields: lazy(() => ({
      assignments: required(
        z.array(
          z.strictObject({
            name: required(identifier(), 'The variable, read as `run.vars.NAME`.'),
            expr: required(expression(), "An expression for the value that goes to the variable's reducer."),
          }),
        ),
        'The writes, in order. If one fails, none is kept.',
      ),
    })),
  },
  loop: {
    description: 'Repeats the nodes between `iterate` and its `loop_end`.',
    outcomes: { iterate: 'required', done: 'optional', max_iterations: 'fatal' },
    fields: lazy(() => ({
      loop_mode: required(z.enum(['while', 'until', 'count', 'for_each']), 'What decides how often the body runs.'),
      condition: optional(expression({ inside: true }), 'Tested before each `while` pass, or after each `until`.'),
      count: optional(expression(), 'An expression for the number of iterations, read once on entry.'),
      ...headFields(),
      as: optional(identifier(), 'A name for the item, in this body and in those nested in it.'),
      max_iterations: optional(whole(1), `The cap. ${OPEN_LOOP_ITERATIONS} by default for \`while\` and \`until\`.`),
      delay_seconds: defaulted(seconds(), 0, 'A durable pause between iterations.'),
      on_body_failure: defaulted(z.enum(['fail', 'continue', 'break']), 'fail', 'What a failed iteration does.'),
      parallel_failure_policy: defaulted(
        z.enum(['drain', 'cancel', 'continue']),
        'drain',
        'What becomes of the other iterations when one fails the loop.',
      ),
    })),
  },
  loop_end: {
    description: 'Finishes an iteration of a `loop`.',
    outcomes: {},
    fields: lazy(() => ({ loop_ref: required(text(), 'The id of the loop.') })),
  },
  foreach: {
    description: 'Runs its body for each item. The body ends with an edge back to this node.',
    outcomes: { loop: 'required', done: 'optional', completed_with_errors: 'optional' },
    fields: lazy(() => ({
      ...headFields(),
      as: optional(identifier(), 'A name for the item, in this body but not in those nested in it.'),
      on_item_error: defaulted(z.enum(['fail', 'skip', 'collect']), 'fail', 'What a failed item does.'),
    })),
  },
  fork: {
    description: 'Starts a branch on each of its edges, all at once.',
    outcomes: { success: 'optional' },
    fields: lazy(() => ({})),
  },
  join: {
    description: 'Gathers the branches of a fork.',
    outcomes: { success: 'optional', failure: 'fatal' },
    fields: lazy(() => ({
      fork_ref: required(text(), 'The id of the fork.'),
      mode: defaulted(z.enum(['all', 'any']), 'all', 'Wait for every branch, or for the first to arrive.'),
      on_failure: defaulted(z.enum(['wait', 'fail_fast', 'ignore_failures']), 'wait', 'What a failed branch does.'),
    })),
  },
  wait: {
    description: 'Pauses its token, durably.',
    outcomes: { success: 'optional' },
    fields: lazy(() => ({
      duration: optional(
        withRole(z.union([seconds(), z.string()], 'must be seconds, from 0 to a year'), { holds: 'template' }),
        'Seconds, or a template for them.',
      ),
      until: optional(template(), 'The time to wait for, in ISO 8601, or a template for it.'),
      data: defaulted(withRole(json(), { holds: 'template' }), null, 'Passed on in the output, as templates.'),
    })),
  },
  approval: {
    description: 'Waits for a person to decide.',
    outcomes: { approved: 'optional', rejected: 'fatal', expired: 'fatal' },
    fields: lazy(() => ({
      prompt: defaulted(template(), '', 'The question, as a template.'),
      timeout_seconds: optional(positiveSeconds(), 'How long to wait before taking `expired`.'),
      approvers: optional(
        z.array(text()).check(z.minLength(1, 'must name someone')),
        'The names of the API keys that may answer. By default any key that may start runs.',
      ),
      payload_schema: optional(mapping(), "A JSON Schema for the answer's payload."),
      notify: optional(z.strictObject(callFields()), 'A call to make once the approval is waiting.'),
    })),
  },
  wait_event: {
    description: 'Waits for an event from outside.',
    outcomes: { received: 'optional', expired: 'fatal' },
    fields: lazy(() => ({
      event: required(text(), "The event's name."),
      correlation: defaulted(template(), '', 'A template for the text that the event must carry.'),
      timeout_seconds: optional(positiveSeconds(), 'How long to wait before taking `expired`.'),
    })),
  },
  subflow: {
    description: 'Runs another flow and waits for it.',
    outcomes: { success: 'optional', failure: 'fatal' },
    fields: lazy(() => ({
      flow: required(text(), 'The name of the other flow.'),
      params: defaulted(withRole(mapping(), { holds: 'template' }), {}, 'Its inputs, as templates.'),
    })),
  },
  end: {
    description: 'Ends its path, with an outcome for the run or by failing it.',
    outcomes: {},
    fields: lazy(() => ({
      outcome: defaulted(text(), 'ok', "The run's outcome, if this is the first that is not `ok`."),
      fail: optional(template(), 'Fails the run at once, with this template as the message.'),
    })),
  },
  fail: {
    description: 'Fails the iteration, branch or run that it is in.',
    outcomes: { never: 'optional' },
    fields: lazy(() => ({ message: required(template(), 'Why, as a template.') })),
  },
} satisfies Record<NodeType, NodeTypeDefinition>;

export const NODE_TYPE_NAMES = Object.keys(NODE_TYPES) as NodeType[];

export type NodeShape<T extends NodeType> = ReturnType<typeof commonFields> & {
  type: z.ZodMiniLiteral<T>;
} & ReturnType<(typeof NODE_TYPES)[T]['fields']>;

export type NodeSchema<T extends NodeType> = z.ZodMiniObject<NodeShape<T>, z.core.$strict>;

const nodeSchemas: Partial<Record<NodeType, unknown>> = {};

export function nodeSchema<T extends NodeType>(type: T): NodeSchema<T> {
  const { description, fields }: NodeTypeDefinition = NODE_TYPES[type];
  nodeSchemas[type] ??= required(
    z.strictObject({ type: required(z.literal(type), description), ...fields(), ...commonFields() }),
    description,
  );
  return nodeSchemas[type] as NodeSchema<T>;
}

/** A node's outcomes depend on these fields. Documents and plan nodes both have them. */
interface OutcomeFields {
  type: NodeType;
  cases?: readonly ({ id?: string | number | boolean } | undefined)[];
  on_item_error?: string;
}

function kindsOf(type: NodeType): NodeTypeDefinition['outcomes'] {
  return NODE_TYPES[type].outcomes;
}

/** Gives every outcome of a node. `own` are those that a step's handler or a subflow's child adds. */
export function outcomesOf(node: OutcomeFields, own: readonly string[] = []): string[] {
  const cases = (node.cases ?? []).flatMap((item) => (item?.id === undefined ? [] : `case:${item.id}`));
  return [...new Set([...cases, ...Object.keys(kindsOf(node.type)), ...own])];
}

/** Gives the outcomes that a node must have an edge for. */
export function requiredOutcomesOf(node: OutcomeFields): string[] {
  const kinds = kindsOf(node.type);
  const always = Object.keys(kinds).filter((outcome) => kinds[outcome] === 'required');
  return (node.on_item_error ?? 'fail') === 'fail' ? always : [...always, 'completed_with_errors'];
}

export function isFatalOutcome(type: NodeType, outcome: string): boolean {
  return kindsOf(type)[outcome] === 'fatal';
}

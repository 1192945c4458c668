import { lazy } from '../lazy.js';
import { nodeSchema, type NodeType } from '../schema/node-types.js';

/** These keys of an entry hold other entries. */
export type BlockKey = 'do' | 'then' | 'else' | 'on';

export interface KindDefinition {
  description: string;
  /** An entry takes the fields of this type of node. */
  type: NodeType;
  /** The kind's value goes into this field. */
  field: string;
  /** The entry does not take these fields, which are filled in or would have no effect. */
  without?: readonly string[];
  blocks?: readonly BlockKey[];
}

const EXTENTS = ['loop_mode', 'condition', 'count', 'items', 'items_expr'] as const;
const CONDITIONAL = {
  type: 'loop',
  field: 'condition',
  without: [...EXTENTS, 'as', 'max_parallel_iterations'],
  blocks: ['do', 'on'],
} as const;
const ONE_CASE = { type: 'branch', field: 'cases', without: ['branch_mode', 'value_expr'] } as const;

/** Each kind of entry is defined here once. Validation, the JSON Schema and the places of diagnostics follow from this. */
export const KINDS = {
  step: { description: 'Calls this handler.', type: 'step', field: 'handler', blocks: ['on'] },
  set: {
    description: 'Writes run variables, in order: an expression for each name.',
    type: 'set_vars',
    field: 'assignments',
    blocks: ['on'],
  },
  wait: {
    description: 'Waits this many seconds. It may be a template.',
    type: 'wait',
    field: 'duration',
    without: ['until'],
    blocks: ['on'],
  },
  wait_until: {
    description: 'Waits until this time, in ISO 8601. It may be a template.',
    type: 'wait',
    field: 'until',
    without: ['duration'],
    blocks: ['on'],
  },
  approval: {
    description: 'Asks a person this question, a template.',
    type: 'approval',
    field: 'prompt',
    blocks: ['on'],
  },
  wait_event: { description: 'Waits for the event of this name.', type: 'wait_event', field: 'event', blocks: ['on'] },
  subflow: { description: 'Runs the flow of this name.', type: 'subflow', field: 'flow', blocks: ['on'] },
  for_each: {
    description: 'Runs `do` for each item of this list, or of the list that this expression gives.',
    type: 'loop',
    field: 'items_expr',
    without: EXTENTS,
    blocks: ['do', 'on'],
  },
  while: { description: 'Runs `do` while this condition holds.', ...CONDITIONAL },
  until: { description: 'Runs `do` until this condition holds, and at least once.', ...CONDITIONAL },
  repeat: {
    description: 'Runs `do` this many times.',
    type: 'loop',
    field: 'count',
    without: [...EXTENTS, 'as'],
    blocks: ['do', 'on'],
  },
  if: {
    description: 'Runs `then` if this condition holds, and otherwise `else`.',
    ...ONE_CASE,
    blocks: ['then', 'else', 'on'],
  },
  branch: {
    description: 'Runs the first of these cases that holds, or `else`.',
    type: 'branch',
    field: 'cases',
    blocks: ['else', 'on'],
  },
  fork: { description: 'Runs these lists of entries side by side.', type: 'join', field: 'fork_ref', blocks: ['on'] },
  break_if: { description: 'Leaves the innermost loop if this condition holds.', ...ONE_CASE },
  end: { description: 'Completes the run with this outcome.', type: 'end', field: 'outcome', without: ['fail'] },
  fail: {
    description: 'Fails the iteration, branch or run that it is in, with this template as the message.',
    type: 'fail',
    field: 'message',
  },
} as const satisfies Record<string, KindDefinition>;

export type Kind = keyof typeof KINDS;

export const KIND_NAMES = Object.keys(KINDS) as Kind[];

export const CASE_KEYS = ['when', 'equals', 'then', 'id', 'label'];

/** Only the nodes of a graph have a use for these. */
const GRAPH_FIELDS = ['type', 'parked'];

/** Gives the fields of its node that an entry of this kind takes. */
export function fieldsOf(kind: Kind): string[] {
  const { type, field, without = [] }: KindDefinition = KINDS[kind];
  return nodeFields(type).filter((key) => key !== field && !without.includes(key));
}

export function nodeFields(type: NodeType): string[] {
  return Object.keys(nodeSchema(type).shape).filter((key) => !GRAPH_FIELDS.includes(key));
}

export function blocksOf(kind: Kind): readonly BlockKey[] {
  return (KINDS[kind] as KindDefinition).blocks ?? [];
}

const keysByKind = Object.fromEntries(
  KIND_NAMES.map((kind) => [kind, lazy(() => new Set([kind, ...blocksOf(kind), ...fieldsOf(kind), 'if']))]),
);

export function keysOf(kind: Kind): ReadonlySet<string> {
  return keysByKind[kind]!();
}

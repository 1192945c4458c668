import * as z from 'zod/mini';
import { flowSchema, type FlowDocument, type NodeDocument } from '../schema/documents.js';
import { annotations, expression, identifier, optional, required, type Schema } from '../schema/fields.js';
import { nodeSchema, type NodeType } from '../schema/node-types.js';
import { blocksOf, fieldsOf, KIND_NAMES, KINDS, nodeFields, type BlockKey, type Kind } from './kinds.js';

type Expression = string | number | boolean;
type NodeOf<K extends Kind> = NodeDocument<(typeof KINDS)[K]['type']>;
type Listed<K extends Kind, Key extends string> =
  (typeof KINDS)[K] extends Record<Key, readonly (infer Item)[]> ? Item : never;
type Filled<K extends Kind> = 'type' | 'parked' | (typeof KINDS)[K]['field'] | Listed<K, 'without'>;

/** These kinds have a value of another shape than their node's field. */
interface OwnValues {
  set: Record<string, Expression>;
  for_each: string | readonly unknown[];
  if: Expression;
  break_if: Expression;
  branch: (Partial<NodeDocument<'branch'>['cases'][number]> & { then: EntryDocument[] })[];
  fork: EntryDocument[][];
}

interface Blocks {
  do: EntryDocument[];
  then: EntryDocument[];
  else?: EntryDocument[];
  on?: Record<string, EntryDocument[]>;
}

type ValueOf<K extends Kind> = K extends keyof OwnValues
  ? OwnValues[K]
  : NonNullable<NodeOf<K>[(typeof KINDS)[K]['field'] & keyof NodeOf<K>]>;

/** This is an entry as it is written in a nested flow. */
export type EntryDocument = {
  [K in Kind]: { [Key in K]: ValueOf<K> } & { if?: Expression } & Partial<Omit<NodeOf<K>, Filled<K> & string>> &
    Pick<Blocks, Listed<K, 'blocks'> & BlockKey>;
}[Kind];

export type NestedDocument = Omit<FlowDocument, 'nodes' | 'edges'> & {
  start?: Partial<Omit<NodeDocument<'start'>, 'type'>>;
  do: EntryDocument[];
};

/** Gives the schema that editors check a nested flow with. Eddy itself reads one with `EntryReader`. */
export function nestedSchema(): Schema {
  const entries: Schema = z.array(z.lazy(() => entry));
  annotations.add(entries, { id: 'entries' });
  const list = (description: string): Schema =>
    required(
      z.lazy(() => entries),
      description,
    );
  const blocks: Record<BlockKey, Schema> = {
    do: list('The entries that each iteration runs.'),
    then: list('The entries to run if the condition holds.'),
    else: optional(entries, 'The entries to run otherwise.'),
    on: optional(z.record(z.string(), entries), 'The entries to run on each outcome, before the flow goes on.'),
  };
  const oneCase = z.extend(z.partial(nodeSchema('branch').shape.cases.def.element), { then: blocks.then });
  const values: Partial<Record<Kind, Schema>> = {
    set: z.record(identifier(), expression()),
    for_each: z.union([z.string(), z.array(z.any())]),
    if: expression(),
    break_if: expression(),
    branch: z.array(oneCase),
    fork: z.array(entries),
  };
  const guard = optional(expression(), 'The entry is skipped unless this condition holds.');
  const entry: Schema = z.union(
    KIND_NAMES.map((kind) => {
      const { type, field, description } = KINDS[kind];
      const value = values[kind] ?? z.nonoptional(shapeOf(type)[field]!);
      const held = Object.fromEntries(blocksOf(kind).map((key) => [key, blocks[key]]));
      return z.strictObject({
        if: guard,
        [kind]: required(value, description),
        ...some(type, fieldsOf(kind)),
        ...held,
      });
    }),
  );
  const { nodes, edges, ...settings } = flowSchema().shape;
  return z.strictObject({
    ...settings,
    max_total_node_executions: undefaulted(settings.max_total_node_executions),
    max_parallelism: undefaulted(settings.max_parallelism),
    start: optional(z.strictObject(some('start', nodeFields('start'))), 'What starts the flow.'),
    do: list('The entries, in the order that they run.'),
  });
}

function shapeOf(type: NodeType): Record<string, z.ZodMiniType> {
  return nodeSchema(type).shape;
}

/** Gives some of a node's fields. The id is optional, since an entry has one by default. */
function some(type: NodeType, keys: string[]): Record<string, Schema> {
  const id = optional(identifier(), 'The name that expressions read this by.');
  return Object.fromEntries(keys.map((key) => [key, key === 'id' ? id : shapeOf(type)[key]!]));
}

/** A graph's default for this setting is not that of a nested flow. */
function undefaulted(setting: z.ZodMiniPrefault): Schema {
  return optional(setting.def.innerType, annotations.get(setting)!.description!);
}

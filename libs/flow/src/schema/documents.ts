import * as z from 'zod/mini';
import { isTemplate } from '#libs/expression';
import { MIB, type JsonObject } from '#libs/json';
import { LABEL_NAME, LABEL_NAME_RULE } from '../labels.js';
import { lazy } from '../lazy.js';
import {
  annotations,
  defaulted,
  expression,
  identifier,
  json,
  mapping,
  matching,
  optional,
  required,
  roles,
  scalarText,
  template,
  text,
  whole,
  withRole,
} from './fields.js';
import { inputSchema } from './input-fields.js';
import { NODE_TYPE_NAMES, nodeSchema, type NodeSchema, type NodeType } from './node-types.js';

export const BUDGET_MAX = 10_000_000;
export const PIPELINE_STEPS_MAX = 1000;
export const NODES_MAX = 50_000;
export const PARALLELISM = 20;
export const PARALLELISM_MAX = 1000;
export const VARS_BYTES_MAX = 64 * MIB;
const CREDITS = 'must be a number from 0 up, or a template such as "{{ inputs.budget }}"';

const headerFields = lazy(() => ({
  $schema: optional(z.string(), 'The JSON Schema that an editor checks this file with.'),
  name: optional(scalarText(), "The flow's name. By default, the file's name without its ending."),
  description: optional(scalarText(), 'What the flow is for.'),
}));

const nodeCount = lazy(() => z.maxLength(NODES_MAX, `may hold at most ${NODES_MAX} entries; use subflows`));

const labelsSchema = lazy(() =>
  optional(
    z.record(matching(LABEL_NAME, LABEL_NAME_RULE), template({ before: 'admission' })),
    'Templates over the inputs. Runs can be found by their values.',
  ),
);

const retentionSchema = lazy(() =>
  optional(z.number().check(z.gt(0)), 'A server prunes the runs of this flow so many days after their end.'),
);

const concurrencySchema = lazy(() => optional(
      z.strictObject({
        key: defaulted(template({ before: 'admission' }), '', 'A template. Runs with the same value share the limit.'),
        limit: defaulted(whole(1), 1, 'How many runs with one key may be unfinished at once.'),
        on_limit: defaulted(z.enum(['queue', 'skip']), 'queue', 'What happens to a new run when the limit is reached.'),
      }),
      'Bounds the unfinished runs of this flow. Without it, a scheduled flow runs one at a time: ticks are skipped and deliveries queue.',
    ));

export const controlEdgeSchema = lazy(() =>
  z.strictObject({
    from: required(text(), 'The node that the token leaves.'),
    outcome: defaulted(text(), 'success', "The outcome that takes this edge, or `*` for a handler's or child's other outcomes."),
    to: required(text(), 'The node that gets the token, or END.'),
  }),
);

export const dataEdgeSchema = lazy(() =>
  z.strictObject({
    from: required(text(), 'The node whose output is read.'),
    output: defaulted(scalarText(), '', 'A path in that output, such as `body.id`. By default, all of it.'),
    to: required(text(), 'The step that gets the value.'),
    input: required(text(), 'The parameter that the value replaces.'),
  }),
);

/** Nodes and edges are left unread here: each is read by the schema of its own kind. */
export const flowSchema = lazy(() =>
  z.strictObject({
    ...headerFields(),
    inputs: optional(
      z.record(z.string(), z.prefault(inputSchema(), {})),
      'The inputs that a run accepts. Without this key it accepts any.',
    ),
    state: defaulted(
      z.record(
        identifier(),
        z.prefault(
          z.strictObject({
            reducer: defaulted(
              z.enum(['replace', 'last', 'add', 'max', 'min', 'append', 'union', 'merge']),
              'replace',
              'How a written value is combined with the current value.',
            ),
            initial: optional(json(), 'The value when the run starts.'),
          }),
          {},
        ),
      ),
      {},
      'Run variables. One that is not declared starts unset and uses `replace`.',
    ),
    nodes: required(z.array(json()).check(nodeCount()), 'The nodes, of which one is the start.'),
    edges: defaulted(z.array(json()), [], 'The edges, as "a.outcome -> b" or as mappings.'),
    outputs: defaulted(z.record(z.string(), expression()), {}, 'Expressions that are evaluated when a run completes.'),
    max_total_node_executions: defaulted(whole(1, BUDGET_MAX), 750, 'The most node executions in one run.'),
    max_parallelism: defaulted(whole(1, PARALLELISM_MAX), PARALLELISM, 'Handlers in flight at once in one run.'),
    max_vars_bytes: optional(whole(1, VARS_BYTES_MAX), 'How large `run.vars` may grow, as JSON. By default 1 MiB, or 64 in a nested flow.'),
    max_ms: optional(whole(1), 'The run halts after this many milliseconds.'),
    max_credits: optional(
      withRole(z.union([z.number().check(z.gte(0)), z.string().check(z.refine(isTemplate, CREDITS))], CREDITS), {
        holds: 'template',
        before: 'admission',
      }),
      'The run halts once it has spent this many credits. A template may read the inputs.',
    ),
    concurrency: concurrencySchema(),
    labels: labelsSchema(),
    retention_days: retentionSchema(),
    on_failure: optional(text(), 'The flow to start, with the input `run`, when a run of this one fails or halts.'),
    missing_values: defaulted(z.enum(['error', 'empty']), 'error', 'What an undefined placeholder gives.'),
  }),
);

const conditionFields = lazy(() => ({
  verdict: optional(z.string(), "The result's `verdict` is this."),
  score_gte: optional(z.number(), "The result's `score` is at least this."),
  score_lte: optional(z.number(), "The result's `score` is at most this."),
  path: optional(text(), 'A path in the result, such as `data.intent`.'),
  equals: optional(json(), 'The value at `path` is this.'),
}));

export const payloadSchema = lazy(() =>
  z.strictObject({
    type: required(text(), 'The kind of value, such as `text`, as handlers name it in `input` and `output`.'),
    value: required(json(), 'The value.'),
  }),
);

const stageSchema = lazy(() =>
  z.strictObject({
    id: optional(text(), 'The name that `goto` and the results use. By default, the service.'),
    service: required(text(), 'The handler to call.'),
    params: defaulted(mapping(), {}, 'Its parameters besides `payload`. They are not templates.'),
    stop_if: optional(z.strictObject(conditionFields()), 'Halts the run when all of these hold.'),
    next: defaulted(
      z.array(
        z.strictObject({
          when: optional(z.strictObject(conditionFields()), 'Takes the edge only when all of these hold.'),
          goto: required(text(), 'The id of the next step, or `end`.'),
          max_iterations: optional(whole(1, 1000), 'How often one run may take this edge.'),
          on_max: defaulted(z.enum(['skip', 'halt']), 'skip', 'What happens when the edge matches again after `max_iterations`.'),
        }),
      ),
      [],
      'Edges, of which the first that matches is taken. With none, the next step in the list follows.',
    ),
  }),
);

export const pipelineSchema = lazy(() =>
  z.strictObject({
    ...headerFields(),
    max_credits: optional(z.number().check(z.gte(0)), 'The run halts once it has spent this many credits.'),
    input: optional(payloadSchema(), 'The first payload, unless the run is given another.'),
    pipeline: required(
      z.array(stageSchema()).check(z.minLength(1, 'must hold at least one step'), nodeCount()),
      'The steps, in order.',
    ),
    options: defaulted(
      z.strictObject({
        max_steps: defaulted(whole(1, PIPELINE_STEPS_MAX), 100, 'The most steps that one run may execute.'),
        max_ms: defaulted(whole(1, 60_000), 30_000, 'The run halts after this many milliseconds.'),
      }),
      {},
      'Limits on one run.',
    ),
    concurrency: concurrencySchema(),
    labels: labelsSchema(),
    retention_days: retentionSchema(),
  }),
);

/** This is a node as it is written in a flow, of the given type or of any. */
export type NodeDocument<T extends NodeType = NodeType> = T extends NodeType ? z.input<NodeSchema<T>> : never;

export type EdgeDocument = string | z.input<ReturnType<typeof controlEdgeSchema | typeof dataEdgeSchema>>;

export type FlowDocument = Omit<z.input<ReturnType<typeof flowSchema>>, 'nodes' | 'edges'> & {
  nodes: NodeDocument[];
  edges?: EdgeDocument[];
};

export type PipelineDocument = z.input<ReturnType<typeof pipelineSchema>>;

export const AS_WRITTEN = { target: 'draft-7', io: 'input', unrepresentable: 'any', metadata: annotations } as const;

/** Gives the schema that editors check a graph with, nodes and edges included. */
export function graphSchema(): z.ZodMiniType {
  const { nodes, edges } = flowSchema().shape;
  const node = z.union(NODE_TYPE_NAMES.map(nodeSchema));
  const edge = z.union([z.string().check(z.regex(/->/)), controlEdgeSchema(), dataEdgeSchema()]);
  return z.extend(flowSchema(), {
    nodes: required(z.array(node).check(nodeCount()), annotations.get(nodes)!.description!),
    edges: optional(z.array(edge), annotations.get(edges)!.description!),
  });
}

/**
 * Gives the JSON Schema of one type of node, or of a flow's own keys. An expression or template has its `role` in it.
 */
export function formSchema(of: NodeType | 'flow'): JsonObject {
  return z.toJSONSchema(of === 'flow' ? flowSchema() : nodeSchema(of), {
    ...AS_WRITTEN,
    override: ({ zodSchema, jsonSchema }) => {
      if (roles.has(zodSchema)) jsonSchema.role = roles.get(zodSchema);
    },
  }) as JsonObject;
}

import { quote } from '#libs/json';
import type { NodeDraft, Vertex } from '../graph/graph.js';
import { isOpenLoop, modeOf } from '../graph/iterations.js';
import { iterationFields } from '../scope.js';
import { shapeOfSchema } from './schema-shape.js';
import { BOOLEAN, listOf, mappingOf, NULL, NUMBER, recordOf, TEXT, UNKNOWN, type Shape } from './shape.js';

/** These parts of an output depend on more than the node's own fields. */
export interface OutputParts {
  returns(handler: string): Shape;
  outputsOf(flow: string): Shape;
  item(head: Vertex): Shape;
  collected(head: Vertex): Shape;
}

export const REQUEST = recordOf({ body: UNKNOWN, headers: UNKNOWN, query: UNKNOWN, method: TEXT });

/** Gives the shape of a node's output. For a step, that is the output of `success`. */
export function outputOf(vertex: Vertex, parts: OutputParts): Shape {
  const { fields } = vertex;
  if (fields === undefined || !vertex.hasValidFields) return UNKNOWN;
  switch (fields.type) {
    case 'start':
      return REQUEST;
    case 'step':
      return parts.returns(fields.handler!);
    case 'subflow':
      return parts.outputsOf(fields.flow!);
    case 'branch':
      return branchOutput(fields);
    case 'set_vars': {
      const values = mappingOf(fields.assignments!.map((assignment) => [assignment!.name!, UNKNOWN]));
      return recordOf({ before: values, after: values });
    }
    case 'loop':
    case 'foreach':
      return loopOutput(vertex, parts);
    case 'join':
      return recordOf({ arrived: NUMBER, failed: NUMBER, winner: NUMBER });
    case 'wait':
      return recordOf({ data: UNKNOWN, wait_ms: NUMBER });
    case 'approval': {
      const payload = (): Shape => (fields.payload_schema ? shapeOfSchema(fields.payload_schema) : UNKNOWN);
      return recordOf({ decision: TEXT, payload, decided_by: UNKNOWN, on_behalf_of: UNKNOWN });
    }
    case 'wait_event':
      return recordOf({ data: UNKNOWN });
    case 'fork':
    case 'loop_end':
    case 'end':
    case 'fail':
      return NULL;
  }
}

/** Gives the shape of `steps.ID`. */
export function resultOf(id: string, output: () => Shape): Shape {
  const advice = (name: string): string => `The node's own fields are under output: steps.${id}.output.${name}.`;
  return recordOf({ output, outcome: TEXT, error: TEXT }, { advice });
}

/** Gives the shape of `loop` in a head's body. */
export function iterationOf(head: Vertex, parts: OutputParts): Shape {
  const fieldsIn = (mode: string | undefined): string[] => iterationFields({ id: head.node, mode }).map(([key]) => key);
  const mode = modeOf(head);
  const advice = (name: string): string | undefined =>
    fieldsIn('for_each').includes(name) ? `${quote(head.node)} is a ${mode} loop, which has no ${name}.` : undefined;
  const shapeOf = (key: string): Shape | (() => Shape) =>
    key === 'item' ? () => parts.item(head) : key.startsWith('is_') ? BOOLEAN : NUMBER;
  return mappingOf(
    fieldsIn(mode).map((key) => [key, shapeOf(key)]),
    { advice },
  );
}

function branchOutput({ cases, branch_mode }: NodeDraft<'branch'>): Shape {
  const evaluated = mappingOf(cases!.map((item) => [item!.id!, BOOLEAN]));
  return recordOf({ chosen: TEXT, evaluated, ...(branch_mode === 'value' && { value: UNKNOWN }) });
}

function loopOutput(head: Vertex, parts: OutputParts): Shape {
  const item = modeOf(head) === 'for_each' && { item: () => parts.item(head) };
  const error = recordOf({ index: NUMBER, node: TEXT, code: TEXT, message: TEXT, ...item });
  return recordOf({
    iterations: NUMBER,
    exit_reason: TEXT,
    results: listOf(() => parts.collected(head)),
    errors: listOf(() => error),
    ...(!isOpenLoop(head) && { count: NUMBER, is_empty: BOOLEAN }),
  });
}

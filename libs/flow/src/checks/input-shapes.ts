import { quote } from '#libs/json';
import { listOf } from '../diagnostic.js';
import type { Graph } from '../graph/graph.js';
import { emptyParams, type HandlerOptions } from '../handlers.js';
import { parameterInputName } from '../inputs.js';
import type { PlanInput } from '../plan.js';
import { shapeOfSchema } from './schema-shape.js';
import { deferred, only, UNKNOWN, type Shape } from './shape.js';

/** No step's id is sought in more of an input's name than this. */
const ID_MAX = 200;

/** Gives the shape of `inputs`: those that the flow declares, and those that fill its steps' parameters. */
export function shapeOfInputs(
  { vertices }: Graph,
  declared: Record<string, PlanInput> | undefined,
  handlers: HandlerOptions['handlers'],
): Shape {
  if (declared === undefined) return UNKNOWN;
  const fields = new Map<string, () => Shape>();
  const unloaded = new Set<string>();
  for (const { node, fields: step } of vertices.values()) {
    if (step?.type !== 'step') continue;
    const handler = handlers?.get(step.handler ?? '');
    if (handler === undefined) unloaded.add(node);
    for (const param of emptyParams(handler, step.params ?? {}))
      fields.set(parameterInputName(node, param), () => UNKNOWN);
  }
  for (const [name, { type, keywords }] of Object.entries(declared)) {
    fields.set(
      name,
      deferred(() => shapeOfSchema({ ...(type !== 'any' && { type }), ...keywords })),
    );
  }
  // A handler that is not loaded may require any parameter, which would be an input named after its step.
  const mayFill = (name: string): boolean =>
    [...name.slice(0, ID_MAX).matchAll(/_/g)].some(({ index }) => unloaded.has(name.slice(0, index)));
  const names = [...fields.keys()];
  return only({
    kind: 'mapping',
    names: () => names,
    field: (name) => fields.get(name)?.() ?? (mayFill(name) ? UNKNOWN : undefined),
    lacks: (name) => `The flow has no input ${quote(name)}.`,
    advice: () => `Declare it under "inputs", which has ${listOf(names) || 'none'}.`,
  });
}

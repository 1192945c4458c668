import { toText } from '#libs/expression';
import { codePoints, getKey, isJsonObject, setKey } from '#libs/json';
import type { Payload, StepNode } from '#libs/flow';
import type { Conclusion } from '../events.js';
import type { RunState } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';
import { keepResult } from './held-bytes.js';

export function charactersOf({ value }: Payload): number {
  return codePoints(value === null ? 'null' : toText(value));
}

/** Takes in a step's result, and gives the targets of the edge that it took. */
export function advancePipeline(
  state: RunState,
  node: StepNode,
  result: StepResult,
  edge: Conclusion['edge'],
): readonly string[] | undefined {
  const pipeline = state.pipeline!;
  const { key, output } = result;
  setKey(pipeline.results, key, output);
  keepResult(state, result);
  if (isJsonObject(output) && isJsonObject(output.payload)) {
    const { type, value = null } = output.payload;
    const declared = getKey(state.plan.handlers, node.handler)?.output;
    pipeline.payload = { type: typeof type === 'string' ? type : (declared ?? pipeline.payload.type), value };
  }
  if (typeof edge !== 'number') return edge && node.edges.success;
  const taken = pipeline.taken.get(node.id) ?? [];
  taken[edge] = (taken[edge] ?? 0) + 1;
  pipeline.taken.set(node.id, taken);
  return [node.stage!.next[edge]!.target];
}

import { below, WHOLE_FLOW, type Report, type Spot } from '../diagnostic.js';
import { BUDGET_MAX } from '../schema/documents.js';
import { OPEN_LOOP_ITERATIONS } from '../schema/node-types.js';
import type { Graph, NodeDraft, Region, Vertex } from './graph.js';
import { literalItems } from './node-rules.js';

type HeadDraft = NodeDraft<'loop' | 'foreach'>;

const NEAR = 0.8;

/** Sums each node's weight times how often the node may execute. `regions` must be ordered outermost first. */
export function estimateOf({ vertices }: Graph, regions: Region[], weightOf: (vertex: Vertex) => number): number {
  const passes = passesOf(regions);
  let estimate = 0;
  for (const vertex of vertices.values()) {
    estimate = Math.min(estimate + (passes.get(vertex.region) ?? 1) * weightOf(vertex), Number.MAX_SAFE_INTEGER);
  }
  return estimate;
}

/** Estimates the node executions, and checks the estimate against the budget. */
export function checkEstimate(graph: Graph, regions: Region[], report: Report): number {
  const estimate = estimateOf(graph, regions, () => 1);
  const budget = graph.settings.max_total_node_executions;
  if (budget === undefined || estimate <= budget * NEAR) return estimate;
  const problem = `The flow may execute ${estimate} nodes, and its budget is ${budget}.`;
  const [spot, fix] =
    budget < BUDGET_MAX
      ? [
          below(WHOLE_FLOW, 'max_total_node_executions'),
          `Raise max_total_node_executions (to at most ${BUDGET_MAX}), or lower a loop's max_iterations.`,
        ]
      : [busiestLoop(regions), 'Lower max_iterations on this loop or one around it, or move the loop to a subflow.'];
  if (estimate > budget) report.error('budget_exceeded', spot, `${problem} ${fix}`);
  else report.warn('budget_near', spot, `${problem} ${fix}`);
  return estimate;
}

function passesOf(regions: Region[]): Map<Region | undefined, number> {
  const passes = new Map<Region | undefined, number>();
  for (const region of regions) {
    const bound = region.head === undefined ? 1 : boundOf(region.head.fields as HeadDraft);
    passes.set(region, Math.min((passes.get(region.parent) ?? 1) * bound, Number.MAX_SAFE_INTEGER));
  }
  return passes;
}

function busiestLoop(regions: Region[]): Spot {
  const [region] = [...passesOf(regions)].reduce((most, other) => (other[1] > most[1] ? other : most));
  return region?.head ?? WHOLE_FLOW;
}

export function maxIterationsOf(head: HeadDraft): number | undefined {
  if (head.type === 'foreach') return undefined;
  const isOpen = head.loop_mode === 'while' || head.loop_mode === 'until';
  return head.max_iterations ?? (isOpen ? OPEN_LOOP_ITERATIONS : undefined);
}

function boundOf(head: HeadDraft): number {
  const count = head.type === 'loop' && /^\s*\d+\s*$/.test(head.count ?? '') ? Number(head.count) : undefined;
  const known = [maxIterationsOf(head), count, literalItems(head.items)?.length].filter((bound) => bound !== undefined);
  return known.length === 0 ? 1 : Math.min(...known, Number.MAX_SAFE_INTEGER);
}

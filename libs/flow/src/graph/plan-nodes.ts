import { isTemplate } from '#libs/expression';
import { getKey, setKey } from '#libs/json';
import { emptyParams, type UsedHandlers } from '../handlers.js';
import { END, type HeadNode, type PlanCall, type PlanNode, type PlanRetry } from '../plan.js';
import type { Child } from '../unit.js';
import { maxIterationsOf } from './budget.js';
import { successorsOf, type NodeFields, type Region, type Vertex } from './graph.js';
import { literalItems } from './node-rules.js';
import { isScheduled } from './triggers.js';

const MAX_DELAY_SECONDS = 300;

type Base = Pick<PlanNode, 'id' | 'owner' | 'trigger_limit' | 'edges' | 'added_for'>;

/** Turns a vertex of a flow that has no errors into its plan node. */
export function planNode(vertex: Vertex, handlers: UsedHandlers, children: ReadonlyMap<string, Child>): PlanNode {
  const { id, trigger_limit, parked, label, position, size, scope_id, ...node } = vertex.fields as NodeFields;
  const base: Base = {
    id,
    owner: vertex.region!.head?.node ?? null,
    trigger_limit: trigger_limit ?? (vertex.repeats ? 0 : 1),
    edges: edgesOf(vertex),
    added_for: vertex.addedFor,
  };
  switch (node.type) {
    case 'start':
      if (!isScheduled(vertex)) return { ...base, ...node };
      return { ...base, timezone: 'UTC', catch_up: 'last', ...node, trigger: 'schedule' };
    case 'step': {
      const open_params = emptyParams(handlers.get(node.handler), node.params);
      const compensate = node.compensate && planCall(node.compensate);
      const data_edges = vertex.dataEdges.map(({ spot, ...edge }) => edge);
      return { ...base, ...planCall(node), compensate, open_params, data_edges };
    }
    case 'approval':
      return { ...base, ...node, notify: node.notify && planCall(node.notify) };
    case 'branch': {
      const { branch_mode, ...rest } = node;
      return { ...base, ...rest };
    }
    case 'loop':
    case 'foreach':
      return planHead(vertex, base);
    case 'loop_end':
      return { ...base, type: node.type };
    case 'fork':
      return { ...base, type: node.type, join: vertex.partner?.node ?? null };
    case 'join':
      return { ...base, type: node.type, fork: node.fork_ref, mode: node.mode, on_failure: node.on_failure };
    case 'wait': {
      if (node.until !== undefined) return { ...base, ...node };
      const isLate = typeof node.duration === 'string' && isTemplate(node.duration);
      return { ...base, ...node, duration: isLate ? node.duration : Number(node.duration) };
    }
    case 'subflow':
      return { ...base, ...node, flow: children.get(node.flow)!.key };
    default:
      return { ...base, ...node };
  }
}

function planCall<Call extends { retry: Omit<PlanRetry, 'max_delay_seconds'> }>(
  call: Call,
): Call & Pick<PlanCall, 'retry'> {
  const max_delay_seconds = Math.max(MAX_DELAY_SECONDS, call.retry.delay_seconds);
  return { ...call, retry: { max_delay_seconds, ...call.retry } };
}

function edgesOf({ outgoing }: Vertex): Base['edges'] {
  const edges: Base['edges'] = {};
  for (const { outcome, to, entersBody } of outgoing) {
    if (entersBody) continue;
    if (getKey(edges, outcome) === undefined) setKey(edges, outcome, []);
    edges[outcome]!.push(to?.node ?? END);
  }
  return edges;
}

function planHead(vertex: Vertex, base: Base): HeadNode {
  const fields = vertex.fields as NodeFields<'loop' | 'foreach'>;
  const loop = fields.type === 'loop' ? fields : undefined;
  const foreach = fields.type === 'foreach' ? fields : undefined;
  const onFailure = loop?.on_body_failure ?? (foreach?.on_item_error === 'fail' ? 'fail' : 'continue');
  return {
    ...base,
    type: fields.type,
    mode: loop?.loop_mode ?? 'for_each',
    body: vertex.outgoing.filter(({ entersBody }) => entersBody).map(({ to }) => to!.node),
    condition: loop?.condition,
    count: loop?.count,
    items_expr: fields.items_expr,
    items: literalItems(fields.items),
    as: fields.as,
    max_iterations: maxIterationsOf(fields),
    collect: fields.collect,
    delay_seconds: loop?.delay_seconds ?? 0,
    width: fields.max_parallel_iterations,
    on_failure: onFailure,
    failure_policy: loop?.parallel_failure_policy ?? 'drain',
    keeps_errors: foreach?.on_item_error !== 'skip',
    max_failures: fields.max_failures,
    can_break: vertex.body!.canBreak || onFailure === 'break',
    shortest_path: shortestPath(vertex.body!),
  };
}

function shortestPath({ entries }: Region): number {
  const lengths = new Map([...entries].map((entry) => [entry, 1]));
  for (const [vertex, length] of lengths) {
    if (vertex.returns || vertex.type === 'fail') return length;
    for (const next of successorsOf(vertex)) if (!lengths.has(next)) lengths.set(next, length + 1);
  }
  throw new Error('A body with no way back passed validation.');
}

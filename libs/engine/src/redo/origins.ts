import type { Reference } from '#libs/expression';
import { identityText } from '#libs/json';
import { parameterInputName, type PlanNode } from '#libs/flow';
import { derivationsOf, overlap, type Path } from '../derivations.js';
import type { Program } from '../program.js';
import type { RunState } from '../state/run-state.js';

/** All that goes into what a node asks for. */
export interface Origins {
  /** The node's templates read these paths, directly or through the values that other nodes work out. */
  reads: Path[];
  /** These nodes work out those values, or get them from outside. */
  nodes: PlanNode[];
  /** The node and those that work out its values, as they are written. */
  text: string;
}

/** The origins of an execution in the run with this id, and how often each `set_vars` among them had run. */
export type Trail = { run: string; origins: Origins; counts: string };

const known = new WeakMap<PlanNode, Origins | undefined>();

/**
 * Gives a trail only if what the node asks for goes through another node, and can depend on the run's identity. Such a
 * value cannot always be worked out again as an earlier run had it, as when a loop has gathered hashes of `run.id`.
 */
export function trailOf({ program, starts, start }: RunState, node: PlanNode): Trail | undefined {
  if (!known.has(node)) known.set(node, originsOf(program, node));
  const origins = known.get(node);
  if (!origins) return undefined;
  const writers = origins.nodes.filter(({ type }) => type === 'set_vars');
  return { run: start.id, origins, counts: writers.map(({ id }) => starts.get(id) ?? 0).join() };
}

/** Whether a node's values have been worked out as they were on an earlier trail, and from results that were all reused. */
export function retraces(state: RunState, node: PlanNode, earlier: Trail): boolean {
  const trail = trailOf(state, node);
  if (trail?.origins.text !== earlier.origins.text || trail.counts !== earlier.counts) return false;
  return earlier.run === state.start.retry_of && !trail.origins.nodes.some(({ id }) => state.afresh?.has(id));
}

/** Whether the origins take in one of these keys of `inputs` or `vars`. */
export function readsAny({ reads }: Origins, root: string, keys: string[]): boolean {
  return keys.some((key) => reads.some((read) => overlap(read, [root, key])));
}

function originsOf(program: Program, node: PlanNode): Origins | undefined {
  const { nodes } = program.plan;
  const reads = readsOf(program, node);
  const open = new Set(nodes.flatMap((other) => derivationsOf(program, other).map((each) => ({ ...each, other }))));
  const deriving = new Set<PlanNode>();
  for (const read of reads) {
    for (const derivation of open) {
      if (!derivation.writes.some((write) => overlap(write, read))) continue;
      open.delete(derivation);
      deriving.add(derivation.other);
      reads.push(...derivation.reads);
    }
  }
  const isRead = (path: Path): boolean => reads.some((read) => overlap(read, path));
  const identity = [['inputs'], ['vars'], ...['id', 'started_at', 'scheduled_at', 'now'].map((key) => ['run', key])];
  if (deriving.size === 0 || !identity.some(isRead) || isRead(['run', 'credits'])) return undefined;
  return {
    reads,
    nodes: nodes.filter((other) => deriving.has(other) || isRead([other.id]) || isRead(['steps', other.id])),
    text: identityText([node, ...deriving].map((each) => ({ ...each, edges: null }))),
  };
}

function readsOf(program: Program, node: PlanNode): Path[] {
  const pathsOf = ({ references }: { references: readonly Reference[] }): Path[] =>
    references.map(({ root, path }) => [root, ...path]);
  switch (node.type) {
    case 'step':
      if (program.plan.pipeline) return [];
      return [
        ...pathsOf(program.params(node)),
        ...node.open_params.map((name) => ['inputs', parameterInputName(node.id, name)]),
        ...node.data_edges.map(({ from }) => [from]),
      ];
    case 'subflow':
      return pathsOf(program.value(node.params));
    case 'approval':
      return pathsOf(program.value(node.prompt));
    case 'wait_event':
      return pathsOf(program.value(node.correlation));
    default:
      return [];
  }
}

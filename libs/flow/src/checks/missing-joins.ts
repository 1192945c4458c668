import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { outcomeKey, type Link, type Region, type Vertex } from '../graph/graph.js';
import { isFatalOutcome } from '../schema/node-types.js';
import { depthFirst } from '../walks.js';
import { runsOnce } from './order.js';

/** A visit is a node on the path that the search is following. */
interface Visit {
  vertex: Vertex | undefined;
  number: number;
  /** The search is following this outcome. The nodes that it has found by that outcome have numbers from `since` up. */
  outcome?: string;
  since: number;
}

const GATHERS = ['join', 'loop_end', 'end', 'fail'];

/** Warns of a node where two paths from one outcome meet, because it runs for the first and drops the second. */
export function checkMissingJoins(region: Region, report: Report): void {
  const numbers = new Map<Vertex, number>();
  const warned = new Set<Vertex>();
  const open = new Set<Vertex>();
  // The edges into a body are followed like those of one outcome.
  const path: Visit[] = [{ vertex: region.head, number: -1, since: 0 }];
  const entries = region.entries;

  function meet({ to, edge }: Link): void {
    if (open.has(to) || warned.has(to) || GATHERS.includes(to.type!) || !runsOnce(to) || to.isDoomed) return;
    const split = lastAtMost(path, numbers.get(to)!);
    if (split === path.at(-1) || numbers.get(to)! < split.since || split.vertex === undefined) return;
    warned.add(to);
    const [node, late, from] = [quote(to.node), quote(edge.from.node), quote(split.vertex.node)];
    const problem =
      split.vertex.type === 'fork'
        ? `${node} runs as soon as one branch of ${from} reaches it, and does not wait for the others.`
        : `${node} runs before ${late}, and not again after it, because the paths from ${from} are followed one at a time.`;
    const fix =
      split.vertex.type === 'fork'
        ? `To wait for them, put a join before ${node}.`
        : `To wait for both, start them from a fork and put a join before ${node}.`;
    report.warn('missing_join', { node: to.node, path: edge.path }, `${problem} ${fix}`);
  }

  depthFirst([...entries, ...region.members], usualLinks, {
    enter(vertex) {
      if (path.length === 1 && !entries.has(vertex)) path[0]!.vertex = undefined;
      path.push({ vertex, number: numbers.size, since: 0 });
      numbers.set(vertex, numbers.size);
      open.add(vertex);
    },
    follow(link) {
      const visit = path.at(-1)!;
      const outcome = outcomeKey(link.edge);
      if (visit.outcome !== outcome) Object.assign(visit, { outcome, since: numbers.size });
      if (numbers.has(link.to)) meet(link);
    },
    leave: (vertex) => open.delete(vertex) && path.pop(),
  });
}

/** Gives a node's links with those of each outcome together. Failures are left out, since they often share one node. */
function usualLinks({ links }: Vertex): Link[] {
  const byOutcome = new Map<string, Link[]>();
  for (const link of links) {
    if (isFatalOutcome(link.edge.from.type!, link.edge.outcome)) continue;
    const outcome = outcomeKey(link.edge);
    if (byOutcome.get(outcome)?.push(link) === undefined) byOutcome.set(outcome, [link]);
  }
  return [...byOutcome.values()].flat();
}

/** Finds the deepest visit that began before the node with this number, which is where the two paths parted. */
function lastAtMost(path: Visit[], number: number): Visit {
  let [low, high] = [0, path.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (path[middle]!.number <= number) low = middle;
    else high = middle - 1;
  }
  return path[low]!;
}

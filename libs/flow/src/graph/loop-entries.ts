import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { reachable } from '../walks.js';
import { successorsOf, type Region, type Vertex } from './graph.js';

/** Checks that two branches of one fork cannot enter the same loop before their join. */
export function checkLoopEntries({ members }: Region, report: Report): void {
  const forks = members.filter(({ type }) => type === 'fork');
  const heads = forks.length === 0 ? [] : members.filter(({ isHead }) => isHead);
  const beforeHead = reachable(heads, ({ linkedFrom }) => linkedFrom);
  const skippable = skippableForks(members, beforeHead);
  for (const fork of forks) {
    for (const head of sharedHeads(fork, beforeHead, skippable)) {
      const problem = `Two branches of ${quote(fork.node)} can both enter ${quote(head.node)}.`;
      report.error('concurrent_loop_entry', head, `${problem} Join them first, or give each a loop of its own.`);
    }
  }
}

/** Gives the forks whose branches can come to a loop only through their join, so that a search may step over them. */
function skippableForks(members: Vertex[], beforeHead: ReadonlySet<Vertex>): Set<Vertex> {
  const enclosingFork = (vertex: Vertex): Vertex | undefined =>
    (vertex.forkedBy === vertex ? vertex.partner! : vertex).forkedBy;
  const involved = members.flatMap((vertex) => {
    const fork = vertex.forkedBy;
    const leavesFork = (next: Vertex): boolean =>
      beforeHead.has(next) && next !== fork?.partner && enclosingFork(next) !== fork;
    return fork && (vertex.isHead || successorsOf(vertex).some(leavesFork)) ? fork : [];
  });
  const unskippable = reachable(involved, (fork) => [enclosingFork(fork) ?? fork]);
  return new Set(members.filter((vertex) => vertex.forkedBy === vertex && !unskippable.has(vertex)));
}

interface Branch {
  /**
   * This counts the branch's unvisited nodes, plus the edges into its nodes that the branch has not itself followed.
   */
  looseEnds: number;
}

/**
 * Finds the loops that two branches can both enter, by following all branches side by side. A branch without loose ends
 * can meet no other, so the search stops when at most one branch has any. A short branch beside a long one therefore
 * costs only its own length.
 */
function sharedHeads(fork: Vertex, beforeHead: Set<Vertex>, skippable: ReadonlySet<Vertex>): Vertex[] {
  const branchAt = new Map<Vertex, Branch>();
  const meetings = new Set<Vertex>();
  let open = 0;

  /** The search stops at the fork's own join or an outer one, since a single token leaves a join. */
  const matters = (vertex: Vertex): boolean =>
    vertex !== fork && beforeHead.has(vertex) && (vertex.type !== 'join' || branchAt.has(vertex.partner!));

  const onward = (vertex: Vertex): Vertex[] => (skippable.has(vertex) ? [vertex.partner!] : successorsOf(vertex));
  const waysInto = ({ partner, linkedFrom }: Vertex): number => (skippable.has(partner!) ? 1 : linkedFrom.length);

  function count(branch: Branch, change: number): void {
    open += Number(branch.looseEnds + change > 0) - Number(branch.looseEnds > 0);
    branch.looseEnds += change;
  }

  function arrive(vertex: Vertex, branch: Branch): void {
    if (!matters(vertex)) return;
    const first = branchAt.get(vertex);
    if (first === undefined) branchAt.set(vertex, branch);
    if (first === undefined || first === branch) count(branch, first ? -1 : waysInto(vertex));
    else meetings.add(vertex);
  }

  for (const first of successorsOf(fork)) arrive(first, { looseEnds: 0 });
  for (const [vertex, branch] of branchAt) {
    if (open < 2 && meetings.size === 0) break;
    for (const next of onward(vertex)) arrive(next, branch);
    count(branch, -1);
  }
  const shared = reachable(meetings, (vertex) => (vertex.isHead ? [] : onward(vertex).filter(matters)));
  const heads = [...shared].filter(({ isHead }) => isHead);
  // These nodes are dropped, so that other forks do not walk them again and report the same fault.
  if (heads.length > 0) for (const vertex of branchAt.keys()) beforeHead.delete(vertex);
  return heads;
}

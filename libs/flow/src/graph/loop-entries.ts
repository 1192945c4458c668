import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { flood } from '../walks.js';
import { successorsOf, type Region, type Vertex } from './graph.js';

/** Checks that two branches of one fork cannot enter the same loop before their join. */
export function checkLoopEntries({ members }: Region, report: Report): void {
  const forks = members.filter(({ type }) => type === 'fork');
  const heads = forks.length === 0 ? [] : members.filter(({ isHead }) => isHead);
  const beforeHead = flood(heads, ({ linkedFrom }) => linkedFrom);
  const plain = plainForks(members, beforeHead);
  for (const fork of forks) {
    for (const head of sharedHeads(fork, beforeHead, plain)) {
      const problem = `Two branches of ${quote(fork.node)} can both enter ${quote(head.node)}.`;
      report.error('concurrent_loop_entry', head, `${problem} Join them first, or give each a loop of its own.`);
    }
  }
}

/** The forks whose branches can come to a loop only through their join, so that a search may step over them. */
function plainForks(members: Vertex[], beforeHead: ReadonlySet<Vertex>): Set<Vertex> {
  const forkRound = (vertex: Vertex): Vertex | undefined =>
    (vertex.forkedBy === vertex ? vertex.partner! : vertex).forkedBy;
  const involved = members.flatMap((vertex) => {
    const fork = vertex.forkedBy;
    const strays = (next: Vertex): boolean =>
      beforeHead.has(next) && next !== fork?.partner && forkRound(next) !== fork;
    return fork && (vertex.isHead || successorsOf(vertex).some(strays)) ? fork : [];
  });
  const notPlain = flood(involved, (fork) => [forkRound(fork) ?? fork]);
  return new Set(members.filter((vertex) => vertex.forkedBy === vertex && !notPlain.has(vertex)));
}

interface Branch {
  /** Its nodes that are still to be followed, plus the edges into its nodes that it has not come by itself. */
  looseEnds: number;
}

/**
 * Follows all branches side by side. One without loose ends can meet no other, so the search stops when at most one
 * has any, and a short branch beside the whole rest of the flow costs only its own length.
 */
function sharedHeads(fork: Vertex, beforeHead: Set<Vertex>, plain: ReadonlySet<Vertex>): Vertex[] {
  const branchAt = new Map<Vertex, Branch>();
  const meetings = new Set<Vertex>();
  let open = 0;

  /** The fork's own join, or an outer one, leaves a single token. */
  const matters = (vertex: Vertex): boolean =>
    vertex !== fork && beforeHead.has(vertex) && (vertex.type !== 'join' || branchAt.has(vertex.partner!));

  const onward = (vertex: Vertex): Vertex[] => (plain.has(vertex) ? [vertex.partner!] : successorsOf(vertex));
  const waysInto = ({ partner, linkedFrom }: Vertex): number => (plain.has(partner!) ? 1 : linkedFrom.length);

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
  const shared = flood(meetings, (vertex) => (vertex.isHead ? [] : onward(vertex).filter(matters)));
  const heads = [...shared].filter(({ isHead }) => isHead);
  // Other forks need not find the same fault, or walk the way to it again.
  if (heads.length > 0) for (const vertex of branchAt.keys()) beforeHead.delete(vertex);
  return heads;
}

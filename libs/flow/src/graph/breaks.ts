import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { reachable } from '../walks.js';
import { isAfter, isLane, outcomeKey, successorsOf, type Edge, type Region, type Vertex } from './graph.js';

/** Refuses the breaks that would drop work which the flow plainly means to run, and warns of likely mistakes. */
export function checkBreaks(regions: Region[], report: Report): void {
  const unsafe = new Set<Edge>();
  const refuse = (edges: Edge[], loop: Vertex, reason: string): void => {
    for (const edge of edges.filter((other) => !unsafe.has(other))) {
      unsafe.add(edge);
      const route = `${quote(`${edge.from.node}.${edge.outcome}`)} leads to ${quote(edge.to?.node ?? 'END')}`;
      report.error('unsafe_break', edge, `${route}, which is outside the loop ${quote(loop.node)}, ${reason}.`);
    }
  };

  const deadEnds = new Set<Vertex>();
  for (const { head, members, canBreak } of regions) {
    if (head === undefined || !canBreak) continue;
    const inLanes = reachable(members.filter(hasPendingAfter).flatMap(laneTargets), successorsOf);
    for (const vertex of members) {
      const breaks = vertex.breaks.filter(({ to }) => !to?.hasUnknownPaths);
      if (vertex.forkedBy !== undefined) {
        const { node, partner } = vertex.forkedBy;
        refuse(breaks, head, `while other branches of ${quote(node)} may run. Break after ${quote(partner!.node)}`);
      }
      const beforeAfter = inLanes.has(vertex) ? breaks : hasPendingAfter(vertex) ? breaks.filter(isLane) : [];
      refuse(beforeAfter, head, 'while the "after" of a branch is still to run. Lead this path to the loop_end');
      for (const { to } of breaks) if (to?.type === 'step' && to.outgoing.length === 0) deadEnds.add(to);
    }
    for (const vertex of [head, ...members]) {
      const reason =
        'while another edge of that outcome stays in the loop. Lead both to the loop_end, or choose with a branch';
      refuse(splitEdges(vertex, head.body!), head, reason);
    }
  }

  for (const step of deadEnds) {
    const problem = `${quote(step.node)} leads nowhere, so it is outside the loop and reaching it ends the loop.`;
    report.warn(
      'implicit_break',
      step,
      `${problem} Lead it to the loop_end to continue the loop, or to END to confirm the break.`,
    );
  }
}

function hasPendingAfter({ type, links }: Vertex): boolean {
  return type === 'branch' && links.some(({ edge }) => isAfter(edge));
}

function laneTargets({ links }: Vertex): Vertex[] {
  return links.filter(({ edge }) => isLane(edge)).map(({ to }) => to);
}

/** Finds the edges that leave a body while another edge of the same outcome stays in it. */
function splitEdges(vertex: Vertex, body: Region): Edge[] {
  const isHead = vertex === body.head;
  const edges = isHead ? vertex.outgoing.filter(({ entersBody }) => entersBody) : vertex.breaks;
  if (edges.length === 0) return [];
  const staying = isHead ? edges.filter(({ landing }) => landing === body) : vertex.links.map(({ edge }) => edge);
  const stays = new Set(staying.map(outcomeKey));
  return edges.filter(
    (edge) => edge.landing && edge.landing !== body && !edge.to?.hasUnknownPaths && stays.has(outcomeKey(edge)),
  );
}

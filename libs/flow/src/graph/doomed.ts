import { isFatalOutcome } from '../schema/node-types.js';
import type { Edge, Graph, Vertex } from './graph.js';

/** Marks each `fail` that has no edge to say which frame it is in, and each node that can only lead to such a `fail`. */
export function markDoomed({ vertices }: Graph): void {
  const doomed = [...vertices.values()].filter(({ type, outgoing }) => type === 'fail' && outgoing.length === 0);
  const openExits = new Map<Vertex, number>();
  for (const vertex of doomed) {
    vertex.isDoomed = true;
    for (const { from } of vertex.incoming.filter(isExit)) {
      const open = (openExits.get(from) ?? from.outgoing.filter(isExit).length) - 1;
      openExits.set(from, open);
      // A node whose only edges are for its failures ends its path when it succeeds.
      if (open === 0 && from.outgoing.some(isOrdinaryExit)) doomed.push(from);
    }
  }
}

function isExit({ entersBody }: Edge): boolean {
  return !entersBody;
}

function isOrdinaryExit(edge: Edge): boolean {
  return isExit(edge) && edge.from.type !== undefined && !isFatalOutcome(edge.from.type, edge.outcome);
}

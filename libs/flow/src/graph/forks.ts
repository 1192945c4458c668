import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { successorsOf, type Region, type Vertex } from './graph.js';

/** Checks that the forks and joins of a region pair up, and marks the nodes between them. */
export function checkForks({ members, head }: Region, report: Report): void {
  const mustGather = head !== undefined && !members.some(isUnpairedJoin);
  const spans = new Spans();

  // Inner forks come first, so that an outer one can step over them.
  for (const vertex of members.toReversed()) {
    const { partner, region } = vertex;
    if (vertex.type === 'join' && partner?.region && partner.region !== region) reportBypass(vertex, report);
    if (vertex.type !== 'fork') continue;
    if (partner === undefined || partner.region !== region) {
      const fix = `Lead its branches to {type: join, fork_ref: ${vertex.node}} before they return.`;
      if (mustGather) report.error('fork_pairing', vertex, `A fork in a loop needs its join in that body. ${fix}`);
      continue;
    }
    const between = spans.claim(vertex, partner);
    if (between === undefined) {
      reportBypass(partner, report);
      continue;
    }
    const leak = mustGather ? findLeak(vertex, partner, between) : undefined;
    if (leak === undefined) continue;
    const problem = `A path from ${quote(leak.node)} misses the join ${quote(partner.node)}.`;
    report.error('fork_pairing', vertex, `${problem} In a loop, lead every branch to the join.`);
  }
}

function isUnpairedJoin({ type, partner }: Vertex): boolean {
  return type === 'join' && partner === undefined;
}

function reportBypass(join: Vertex, report: Report): void {
  const fork = quote(join.partner!.node);
  const problem = `This join can be reached without passing its fork ${fork} in the same body.`;
  report.error('fork_pairing', join, `${problem} Lead only the branches of ${fork} to it.`);
}

/** Finds a node with a path that cannot reach the join. Nodes inside an inner fork were checked with that fork. */
function findLeak(fork: Vertex, join: Vertex, between: ReadonlySet<Vertex>): Vertex | undefined {
  if (fork.breaks.length > 0) return fork;
  const leavesFork = (next: Vertex): boolean =>
    next !== join && !between.has(next) && !next.isDoomed && !next.hasUnknownPaths;
  return [...between].find((node) => node.forkedBy === fork && (node.returns || successorsOf(node).some(leavesFork)));
}

/**
 * Finds the nodes between forks and their joins. Each node is walked once, and then its outermost fork stands for it.
 */
class Spans {
  private readonly outerForks = new Map<Vertex, Vertex>();

  /** Gives the fork and the nodes on paths from it to its join, or undefined if a path to the join misses the fork. */
  claim(fork: Vertex, join: Vertex): Set<Vertex> | undefined {
    const between = new Set([fork, ...join.linkedFrom]);
    for (const vertex of between) {
      if (vertex === fork) continue;
      if (vertex === join || vertex.order < fork.order || vertex.region!.entries.has(vertex)) return undefined;
      for (const previous of this.before(vertex)) between.add(previous);
    }
    for (const vertex of between) {
      vertex.forkedBy ??= fork;
      if (vertex !== fork) this.outerForks.set(vertex, fork);
    }
    return between;
  }

  private before(vertex: Vertex): Vertex[] {
    if (this.outerForks.has(vertex)) return [this.outerForks.get(vertex)!];
    const isPaired = vertex.type === 'join' && vertex.partner?.region === vertex.region;
    return isPaired ? [vertex.partner!] : vertex.linkedFrom;
  }
}

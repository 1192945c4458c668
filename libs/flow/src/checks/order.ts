import { isAfter, isLane, outcomeKey, type Link, type Region, type Vertex } from '../graph/graph.js';
import { depthFirst } from '../walks.js';

/** The searches of one flow may take so many steps for each node. After that they give the answer that refuses nothing. */
const STEPS_PER_NODE = 100;
const STEPS_LEAST = 100_000;

/** A place is where an expression is evaluated: at a node, or with no node at the end of the region's frame. */
export interface Place {
  region: Region;
  vertex?: Vertex;
}

/** Gives the innermost region that holds both. */
export function commonRegion(one: Region, other: Region): Region {
  return one.stack.find((region) => other.isWithin(region))!;
}

/** Gives the node that stands for a place in a region round it. The end of that region's own frame has none. */
export function readerIn(common: Region, { region, vertex }: Place): Vertex | undefined {
  return region === common ? vertex : liftedTo(common, region.head!);
}

/** Gives the node that stands for a node in a region round it: the node itself, or the head of a loop that holds it. */
export function liftedTo(region: Region, vertex: Vertex): Vertex {
  const own = vertex.region!;
  return own === region ? vertex : own.stack[own.depth - region.depth - 1]!.head!;
}

export function runsOnce({ repeats, fields }: Vertex): boolean {
  return (fields?.trigger_limit ?? (repeats ? 0 : 1)) === 1;
}

const orders = new WeakMap<Region, Order>();

export function orderOf(region: Region): Order {
  if (!orders.has(region)) orders.set(region, new Order(region));
  return orders.get(region)!;
}

/** Answers questions about the order in which the nodes of one region can run. */
class Order {
  private steps: number;
  /** A node's span holds the numbers of the nodes that one search reached through it, so most answers need no search. */
  private readonly spans = new Map<Vertex, [first: number, last: number]>();

  constructor(private readonly region: Region) {
    this.steps = STEPS_LEAST + STEPS_PER_NODE * region.members.length;
    depthFirst(region.entries, ({ links }) => links, {
      enter: (vertex) => this.spans.set(vertex, [this.spans.size, Infinity]),
      leave: (vertex) => (this.spans.get(vertex)![1] = this.spans.size - 1),
    });
  }

  /** Tells whether `target` may have ended, in this frame, by the time that `reader` reads it. */
  mayPrecede(target: Vertex, reader: Vertex): boolean {
    if (!runsOnce(reader)) return true;
    if (target === reader) return false;
    const [span, own] = [this.spans.get(target), this.spans.get(reader)];
    if (!span || !own || (span[0] < own[0] && own[0] <= span[1])) return true;

    const before = new Set([reader]);
    for (const vertex of before) {
      if (vertex === target || !this.spend(vertex)) return true;
      for (const other of vertex.linkedFrom) before.add(other);
    }
    const entries = [...this.region.entries];
    const earlier = entries.slice(
      0,
      entries.findLastIndex((entry) => before.has(entry)),
    );
    const forks: Vertex[] = [];
    for (const vertex of before) {
      if (vertex === reader) continue;
      if (vertex.type === 'fork') forks.push(vertex);
      for (const { to } of linksFollowedEarlier(vertex, before)) earlier.push(to);
    }
    // The other branches of a fork run meanwhile, but what follows the join waits.
    return (
      this.reaches(earlier, target, reader) || forks.some((fork) => this.reaches([fork], target, reader, fork.partner))
    );
  }

  /** Tells whether every path to the readers leaves `step` by `success`. */
  followsSuccess(step: Vertex, readers: readonly Vertex[]): boolean {
    if (!runsOnce(step) || readers.includes(step)) return false;
    const between = new Set(readers);
    for (const vertex of between) {
      if (this.region.entries.has(vertex) || !this.spend(vertex)) return false;
      for (const other of vertex.linkedFrom) if (other !== step) between.add(other);
    }
    return step.links.every(({ to, edge }) => edge.outcome === 'success' || !between.has(to));
  }

  private reaches(seeds: Vertex[], target: Vertex, ...stops: (Vertex | undefined)[]): boolean {
    const found = new Set(seeds);
    for (const vertex of found) {
      if (stops.includes(vertex)) continue;
      if (vertex === target || !this.spend(vertex)) return true;
      for (const { to } of vertex.links) found.add(to);
    }
    return false;
  }

  private spend({ links, linkedFrom }: Vertex): boolean {
    return (this.steps -= 1 + links.length + linkedFrom.length) > 0;
  }
}

/** Gives the links whose paths may be followed to their ends before some link that leads to one of `goals`. */
function linksFollowedEarlier(vertex: Vertex, goals: ReadonlySet<Vertex>): Link[] {
  if (!runsOnce(vertex)) return vertex.links;
  if (vertex.type === 'fork') return [];
  const last = new Map<string, number>();
  for (const [index, { to, edge }] of vertex.links.entries()) if (goals.has(to)) last.set(outcomeKey(edge), index);
  const waitsForLanes = vertex.links.some(({ to, edge }) => isAfter(edge) && goals.has(to));
  return vertex.links.filter(
    ({ edge }, index) => index < (last.get(outcomeKey(edge)) ?? 0) || (waitsForLanes && isLane(edge)),
  );
}

import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { reachable } from '../walks.js';
import { markDoomed } from './doomed.js';
import { Region, successorsOf, type Edge, type Graph, type Vertex } from './graph.js';

const NESTING_MAX = 64;

/** Gives each node the body that owns it, and checks every edge that crosses a body's boundary. */
export function findRegions(graph: Graph, starts: Vertex[], report: Report): Region[] {
  markDoomed(graph);
  return new RegionFinder(graph, report).find(starts);
}

/**
 * A foreach's body is whatever its `loop` edges reach. A loop's body is only what also leads to its loop_end or is
 * doomed; any other target is a break. Bodies are opened last, so a node that is reached from both sides counts as outside, and
 * the conflict is found at the edge that crosses over.
 */
class RegionFinder {
  private readonly regions: Region[] = [];
  private readonly ready: Vertex[] = [];
  private readonly heads: Vertex[] = [];
  private readonly ends = new Map<Vertex, Vertex[]>();
  /** A loop with a path to its end is bounded by the nodes on such paths. Any other body holds all that it reaches. */
  private readonly bounds = new Map<Region, Set<Vertex>>();
  private readonly bodiesWithoutReturn: Region[] = [];
  private readonly conflicts: Vertex[] = [];
  private readonly misplacedEndEdges: Edge[] = [];
  /** The budget is enough for any valid flow. Only hundreds of loops that are entered from outside can use it up. */
  private searchBudget = 0;
  private placed = 0;

  constructor(
    graph: Graph,
    private readonly report: Report,
  ) {
    for (const vertex of graph.vertices.values()) {
      this.searchBudget += (NESTING_MAX + 1) * vertex.incoming.length;
      if (vertex.type !== 'loop_end' || vertex.partner === undefined) continue;
      if (this.ends.get(vertex.partner)?.push(vertex) === undefined) this.ends.set(vertex.partner, [vertex]);
    }
  }

  find(starts: Vertex[]): Region[] {
    const root = new Region();
    this.regions.push(root);
    for (const start of starts) {
      root.entries.add(start);
      this.place(start, root);
    }
    this.followReady();
    for (const head of this.heads) {
      this.open(head);
      this.followReady();
    }
    this.reportMisplacedEndEdges();
    for (const region of this.regions) if (region.head?.type === 'foreach') this.checkReturns(region, region.head);
    for (const { head, members } of this.bodiesWithoutReturn) {
      if (head!.hasUnknownPaths || members.some(({ isInUnreadEdge }) => isInUnreadEdge)) continue;
      const end = quote(this.ends.get(head!)![0]!.node);
      this.report.error('no_return', head!, `No path leads from "iterate" to ${end}. Lead the body's last node there.`);
    }
    return this.regions;
  }

  private place(vertex: Vertex, region: Region): void {
    vertex.region = region;
    vertex.order = this.placed++;
    vertex.returns = vertex.type === 'loop_end';
    region.members.push(vertex);
    this.ready.push(vertex);
    if (vertex.isHead) this.heads.push(vertex);
  }

  private followReady(): void {
    for (const vertex of this.ready) {
      for (const edge of vertex.outgoing) if (!edge.entersBody) this.follow(edge, vertex.region!);
    }
    this.ready.length = 0;
  }

  private open(head: Vertex): void {
    if (head.region!.depth === NESTING_MAX) {
      head.hasUnknownPaths = true;
      const message = `Loops nest at most ${NESTING_MAX} deep. Move the inner ones to a subflow.`;
      return this.report.error('schema', head, message);
    }
    const body = new Region(head, head.region);
    head.body = body;
    this.regions.push(body);
    const entries = head.outgoing.filter(({ entersBody }) => entersBody);
    const ends = this.ends.get(head);
    if (ends !== undefined && entries.length > 0 && this.searchBudget >= 0) {
      const bound = reachable(ends, ({ incoming }) => {
        this.searchBudget -= incoming.length;
        return incoming.map(({ from }) => from).filter((from) => from !== head);
      });
      if (entries.some(({ to }) => to && bound.has(to))) this.bounds.set(body, bound);
      else this.bodiesWithoutReturn.push(body);
    }
    for (const edge of entries) this.follow(edge, body);
  }

  private holds(body: Region, target: Vertex | null): boolean {
    if (body.head?.type !== 'loop') return true;
    if (target === null || target.type === 'end') return false;
    const bound = this.bounds.get(body);
    if (bound !== undefined && !target.isDoomed) return bound.has(target);
    return ((target.type === 'loop_end' ? target.partner?.body : target.region) ?? body) === body;
  }

  private follow(edge: Edge, region: Region): void {
    const { from, to } = edge;
    if (to === undefined) return;
    if (edge.entersBody && (to === from || (to?.type === 'loop_end' && to.partner === from))) {
      return this.refuse('empty_body', edge, 'This body is empty. Add at least one node to it.');
    }
    if (to?.body && region.isWithin(to.body)) return this.followToOwner(edge, to, region);

    const landing = region.stack.find((body) => this.holds(body, to))!;
    if (landing.head !== undefined && (to === null || to.type === 'end')) {
      const owner = quote(landing.head.node);
      const fix = `Lead it back to ${owner}, and end the flow after its "done".`;
      return this.refuse('end_in_body', edge, `A path may not end inside the foreach ${owner}. ${fix}`);
    }
    if (to?.type === 'loop_end' && to.partner !== undefined && to.partner !== landing.head) {
      from.hasUnknownPaths = true;
      this.misplacedEndEdges.push(edge);
      return;
    }
    if (to !== null && to.region === undefined) this.place(to, landing);
    if (to !== null && to.region !== landing) return this.conflict(edge, to, landing);
    link(edge, region, landing);
  }

  private followToOwner(edge: Edge, head: Vertex, region: Region): void {
    const name = quote(head.node);
    if (head.type === 'loop') {
      const fix = 'Lead it to the loop_end, which starts the next iteration.';
      this.refuse('edge_to_own_head', edge, `A node in the body of ${name} may not go back to it. ${fix}`);
    } else if (head.body !== region) {
      for (const skipped of region.stack.slice(0, region.depth - head.body!.depth))
        skipped.head!.hasUnknownPaths = true;
      const inner = quote(region.head!.node);
      const fix = `Finish the iteration of ${inner}, and return from its "done" or from a node outside it.`;
      this.refuse('non_local_return', edge, `This returns to ${name} from inside ${inner}. ${fix}`);
    } else {
      edge.from.returns = true;
    }
  }

  private refuse(code: Parameters<Report['error']>[0], edge: Edge, message: string): void {
    edge.from.hasUnknownPaths = true;
    this.report.error(code, edge, message);
  }

  private conflict(edge: Edge, target: Vertex, landing: Region): void {
    edge.from.hasUnknownPaths = true;
    if (target.secondRegion !== undefined) return;
    target.secondRegion = landing;
    this.conflicts.push(target);
    const places = `${describe(target.region!)} and, from ${quote(edge.from.node)}, ${describe(landing)}`;
    const fix =
      'Enter a body only from its loop node, and leave a foreach only by an edge back to it. Or use two nodes.';
    const spot = { node: target.node, path: edge.path };
    this.report.error('region_conflict', spot, `${quote(target.node)} is reached both ${places}. ${fix}`);
  }

  /** The successors of a node in conflict are in both regions too, so their edges are not reported. */
  private reportMisplacedEndEdges(): void {
    for (const vertex of this.conflicts) {
      for (const next of successorsOf(vertex)) {
        if (next.secondRegion !== undefined || next === vertex.secondRegion!.head) continue;
        next.secondRegion = vertex.secondRegion;
        this.conflicts.push(next);
      }
    }
    for (const { from, to, path } of this.misplacedEndEdges.filter((edge) => edge.from.secondRegion === undefined)) {
      const problem = `${quote(from.node)} leads to ${quote(to!.node)} but is not directly in that loop's body.`;
      const fix = `Lead it elsewhere, or reach it only from the "iterate" of ${quote(to!.partner!.node)}.`;
      this.report.error('region_conflict', { node: to!.node, path }, `${problem} ${fix}`);
    }
  }

  private checkReturns({ members }: Region, head: Vertex): void {
    const returning = reachable(
      members.filter((member) => member.returns || member.isDoomed || member.hasUnknownPaths || member.secondRegion),
      ({ linkedFrom }) => linkedFrom,
    );
    for (const vertex of members.filter((member) => !returning.has(member))) {
      const problem = `No path leads from ${quote(vertex.node)} back to the foreach ${quote(head.node)}.`;
      this.report.error('no_return', vertex, `${problem} End each path of its body with an edge to it.`);
    }
  }
}

/** Records an edge in the region where it lands, and as a break in each that it leaves on the way. */
function link(edge: Edge, region: Region, landing: Region): void {
  edge.landing = landing;
  let source = edge.entersBody ? undefined : edge.from;
  for (let left = region; left !== landing; left = left.parent!) {
    left.canBreak = true;
    source?.breaks.push(edge);
    source = left.head;
  }
  if (!edge.to) return;
  if (source === undefined) {
    landing.entries.add(edge.to);
  } else {
    source.links.push({ to: edge.to, edge });
    edge.to.linkedFrom.push(source);
  }
}

function describe({ head }: Region): string {
  return head === undefined ? 'outside every loop' : `in the body of ${quote(head.node)}`;
}

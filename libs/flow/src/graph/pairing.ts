import { quote } from '#libs/json';
import { below, WHOLE_FLOW, type Report } from '../diagnostic.js';
import { reachable } from '../walks.js';
import type { Graph, Vertex } from './graph.js';

/** Finds the start nodes, and checks that there is one and that every node can be reached from it. */
export function findStarts({ vertices, settings }: Graph, report: Report): Vertex[] {
  const all = [...vertices.values()];
  const starts = all.filter(({ type }) => type === 'start');
  if (starts.length === 0) {
    if (settings.nodes !== undefined && all.every(({ type }) => type !== undefined)) {
      report.error('no_start', below(WHOLE_FLOW, 'nodes'), 'A flow needs a start. Add {id: start, type: start}.');
    }
    return starts;
  }
  for (const start of starts.slice(1)) {
    report.error('multiple_starts', start, `${quote(starts[0]!.node)} is the start already. Keep one start node.`);
  }
  const reached = reachable([...starts, ...all.filter(({ isInUnreadEdge }) => isInUnreadEdge)], ({ outgoing }) =>
    outgoing.flatMap(({ to }) => to ?? []),
  );
  for (const vertex of all.filter((other) => !reached.has(other))) {
    const message = `No path leads from the start to ${quote(vertex.node)}. Add an edge to it, remove it, or give it parked: true.`;
    report.error('unreachable', vertex, message);
  }
  return starts;
}

/** Links each loop_end to its loop, and each fork and its join to each other. */
export function pairUp({ vertices }: Graph, report: Report): void {
  const ended = new Set<Vertex>();
  let hasEndWithoutRef = false;
  for (const vertex of vertices.values()) {
    const { fields } = vertex;
    if (fields?.type === 'join' && fields.fork_ref !== undefined) pairJoin(vertex, fields.fork_ref, vertices, report);
    if (fields?.type !== 'loop_end') continue;
    const loop = fields.loop_ref === undefined ? undefined : vertices.get(fields.loop_ref);
    const spot = below(vertex, 'loop_ref');
    if (loop?.type === 'loop') {
      if (ended.has(loop)) {
        const message = `${quote(loop.node)} has a second loop_end, ${quote(vertex.node)}. Lead all its paths to one loop_end.`;
        report.error('loop_pairing', loop, message);
      }
      ended.add(loop);
      vertex.partner = loop;
      continue;
    }
    vertex.hasUnknownPaths = true;
    if (fields.loop_ref === undefined) hasEndWithoutRef = true;
    else if (loop?.type === 'foreach') {
      report.error('loop_pairing', spot, `A foreach has no loop_end. Lead its body back to ${quote(loop.node)}.`);
    } else if (loop === undefined || loop.type !== undefined) {
      const fix = report.suggest(fields.loop_ref, vertices.keys(), 'Give the id of a loop.');
      report.error(
        'loop_pairing',
        spot,
        `${quote(fields.loop_ref)} is not a loop. ${loop ? 'Give the id of a loop.' : fix}`,
      );
    }
  }
  for (const loop of hasEndWithoutRef ? [] : vertices.values()) {
    if (loop.type !== 'loop' || ended.has(loop)) continue;
    const end = `{id: ${loop.node}_end, type: loop_end, loop_ref: ${loop.node}}`;
    report.error('loop_pairing', loop, `This loop has no loop_end. Add ${end} and lead the body to it.`);
  }
}

function pairJoin(join: Vertex, forkId: string, vertices: Graph['vertices'], report: Report): void {
  const fork = vertices.get(forkId);
  const spot = below(join, 'fork_ref');
  if (fork === undefined) {
    const fix = report.suggest(forkId, vertices.keys(), 'Give the id of a fork.');
    report.error('unknown_node', spot, `${quote(forkId)} is not a node. ${fix}`);
  }
  if (fork?.type !== 'fork') {
    if (fork && fork.type === undefined) return;
    report.error('fork_pairing', spot, `This join has no fork. Set "fork_ref" to the fork whose branches it gathers.`);
  } else if (fork.partner !== undefined) {
    const message = `${quote(forkId)} has the join ${quote(fork.partner.node)} already. Lead all its branches to one join.`;
    report.error('fork_pairing', spot, message);
  } else {
    fork.partner = join;
    join.partner = fork;
  }
}

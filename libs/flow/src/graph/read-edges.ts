import { isJsonObject, quote, type Json, type JsonObject } from '#libs/json';
import { below, listOf, type Report, type Spot } from '../diagnostic.js';
import { END, OTHER_OUTCOMES, type PlanNode } from '../plan.js';
import { controlEdgeSchema, dataEdgeSchema } from '../schema/documents.js';
import { outcomesOf, requiredOutcomesOf } from '../schema/node-types.js';
import { Reader, shown } from '../schema/reader.js';
import type { Edge, Graph, Vertex } from './graph.js';

/** Gives the outcomes that a node's handler or child adds, or undefined if they are not known. */
export type OwnOutcomes = (vertex: Vertex) => readonly string[] | undefined;

export const BODY_OUTCOMES: Partial<Record<string, string>> = { loop: 'iterate', foreach: 'loop' };

/** Reads the edges into the vertices, and checks each node's outcomes against them. */
export function readEdges(graph: Graph, ownOutcomes: OwnOutcomes, report: Report): void {
  const reader = new EdgeReader(graph.vertices, graph.parked, ownOutcomes, report);
  // With a faulty list of edges, any node may have any edge.
  if (graph.settings.edges === undefined) for (const vertex of graph.vertices.values()) markUnreadEdge(vertex);
  for (const [index, written] of (graph.settings.edges ?? []).entries()) {
    reader.read(written!, { node: null, path: ['edges', index] });
  }
  reader.wireOtherOutcomes();
  for (const vertex of graph.vertices.values()) checkOutcomes(vertex, ownOutcomes(vertex), report);
}

export interface Hop {
  from: string;
  outcome: string;
  to: string;
}

/** Gives the edges in `a.outcome -> b` or in a chain of them, or undefined if the text is not of that form. */
export function hopsOf(written: string): Hop[] | undefined {
  const parts = written.split('->').map((part) => /^([^\s.]+)(?:\.(.+))?$/.exec(part.trim()));
  if (parts.length < 2 || parts.includes(null) || parts.at(-1)![2] !== undefined) return undefined;
  return parts.slice(1).map((target, index) => {
    const [, from, outcome = 'success'] = parts[index]!;
    return { from: from!, outcome, to: target![1]! };
  });
}

/** Gives the edges of a compiled node, with those into its body first. */
export function hopsOfNode(node: PlanNode): Hop[] {
  const edges = 'body' in node ? { [BODY_OUTCOMES[node.type]!]: node.body, ...node.edges } : node.edges;
  return Object.entries(edges).flatMap(([outcome, targets]) => targets.map((to) => ({ from: node.id, outcome, to })));
}

class EdgeReader {
  private readonly seen = new Set<string>();
  private readonly reader: Reader;
  /** The edges from `*` wait until it is known which outcomes have an edge of their own. */
  private readonly others: { from: Vertex; toId: string; spot: Spot }[] = [];

  constructor(
    private readonly vertices: Graph['vertices'],
    private readonly parked: Graph['parked'],
    private readonly ownOutcomes: OwnOutcomes,
    private readonly report: Report,
  ) {
    this.reader = new Reader(report);
  }

  read(written: Json, spot: Spot): void {
    if (typeof written === 'string') return this.readText(written, spot);
    if (!isJsonObject(written) || !('from' in written || 'to' in written)) {
      return this.refuse(written, spot);
    }
    const named = { ...spot, node: typeof written.from === 'string' ? written.from : null };
    if ('input' in written || 'output' in written) return this.readData(written, named);
    const { from, outcome, to } = this.reader.read(controlEdgeSchema(), written, named)!;
    if (from === undefined || outcome === undefined || to === undefined) this.markNodesIn(written);
    else this.connect(from, outcome, to, spot);
  }

  /** Makes of each edge from `*` one edge for each outcome that it stands for. */
  wireOtherOutcomes(): void {
    const edges = this.others.flatMap((edge) => {
      const known = outcomesOf(edge.from.fields!).concat(edge.from.outgoing.map(({ outcome }) => outcome));
      return this.ownOutcomes(edge.from)!.flatMap((outcome) => (known.includes(outcome) ? [] : { ...edge, outcome }));
    });
    for (const { from, outcome, toId, spot } of edges) this.connect(from.node, outcome, toId, spot);
  }

  /** While a node's own outcomes are not known, as in an editor, its edge from `*` stays as it was written. */
  private standsForOthers(from: Vertex, outcome: string): boolean {
    if (outcome !== OTHER_OUTCOMES || (from.type !== 'step' && from.type !== 'subflow')) return false;
    return this.ownOutcomes(from)?.includes(outcome) === false;
  }

  private readText(written: string, spot: Spot): void {
    const hops = hopsOf(written);
    if (hops === undefined) return this.refuse(written, spot);
    for (const { from, outcome, to } of hops) this.connect(from, outcome, to, spot);
  }

  private readData(written: JsonObject, spot: Spot): void {
    const { from, output, to, input } = this.reader.read(dataEdgeSchema(), written, spot)!;
    if (from === undefined || to === undefined || this.parked.has(to)) return;
    const source = this.find(from, { node: this.vertices.has(to) ? to : null, path: [...spot.path, 'from'] });
    const target = this.find(to, { node: source?.node ?? null, path: [...spot.path, 'to'] });
    if (target?.type !== undefined && target.type !== 'step') {
      const message = `A data edge feeds a step, and ${quote(to)} is a ${target.type}. Read the value in an expression.`;
      this.report.error('schema', { node: to, path: [...spot.path, 'to'] }, message);
    }
    if (output === undefined || input === undefined) return;
    target?.dataEdges.push({
      from,
      output: output.match(/[^.[\]]+/g) ?? [],
      input,
      spot: { node: to, path: [...spot.path, 'output'] },
    });
  }

  private connect(fromId: string, outcome: string, toId: string, { path }: Spot): void {
    if (this.parked.has(fromId)) return;
    const from = this.find(fromId, { node: null, path: [...path, 'from'] });
    const to = toId === END ? null : this.find(toId, { node: from?.node ?? null, path: [...path, 'to'] });
    if (from === undefined) return this.markNodesIn(toId);
    if (to !== undefined && this.standsForOthers(from, outcome))
      return void this.others.push({ from, toId, spot: { node: from.node, path } });
    // A repeated edge is dropped, unless its target is allowed to run twice.
    const key = `${fromId}\n${outcome}\n${toId}`;
    if (this.seen.has(key) && (to?.fields?.trigger_limit ?? 1) === 1) return;
    this.seen.add(key);
    const entersBody = outcome === BODY_OUTCOMES[from.type ?? ''];
    const edge: Edge = { node: from.node, path, from, outcome, to, entersBody, landing: undefined };
    from.outgoing.push(edge);
    to?.incoming.push(edge);
    if (to === undefined) from.hasUnknownPaths = true;
  }

  private find(id: string, spot: Spot): Vertex | undefined {
    const vertex = this.vertices.get(id);
    if (vertex !== undefined) return vertex;
    if (this.parked.has(id)) {
      const fix = 'Remove this edge, or remove "parked" from that node.';
      return void this.report.error('schema', spot, `${quote(id)} is parked, but a node in use needs it. ${fix}`);
    }
    const fix =
      id.toUpperCase() === END
        ? `To end a path, write ${END} in capitals, as the target.`
        : this.report.suggest(id, this.vertices.keys(), 'Add it to "nodes".');
    this.report.error('unknown_node', spot, `This edge names ${quote(id)}, which is not a node. ${fix}`);
    return undefined;
  }

  private refuse(written: Json, spot: Spot): void {
    const forms = '"a -> b", "a.outcome -> b" or {from: a, outcome: x, to: b}';
    const fix = isJsonObject(written) ? ' In the short form, put no space after a colon.' : '';
    this.report.error('schema', spot, `An edge must be written ${forms}, but this is ${shown(written)}.${fix}`);
    this.markNodesIn(written);
  }

  private markNodesIn(written: Json): void {
    for (const [word] of JSON.stringify(written).matchAll(/\w+/g)) {
      markUnreadEdge(this.vertices.get(word));
    }
  }
}

/** Suppresses the follow-on errors that a node would get because one of its edges could not be read. */
function markUnreadEdge(vertex: Vertex | undefined): void {
  if (vertex !== undefined) vertex.isInUnreadEdge = vertex.hasUnknownPaths = true;
}

function checkOutcomes(vertex: Vertex, own: readonly string[] | undefined, report: Report): void {
  const { fields, outgoing, node } = vertex;
  if (fields === undefined) return;
  const known = new Set(outcomesOf(fields, own));
  const wired = new Set(outgoing.map(({ outcome }) => outcome));
  const hasUnreadCases = fields.type === 'branch' && !fields.cases?.every((item) => item?.id !== undefined);
  let lacksBody = vertex.isHead && !outgoing.some(({ entersBody }) => entersBody);

  for (const edge of own === undefined ? [] : outgoing) {
    if (edge.outcome === OTHER_OUTCOMES && edge.to === undefined) continue;
    if (known.has(edge.outcome) || (hasUnreadCases && edge.outcome.startsWith('case:'))) continue;
    const message = `${quote(node)} has no outcome ${quote(edge.outcome)}. ${fixFor(edge, known, report)}`;
    report.error('unknown_outcome', below(edge, 'outcome'), message);
    // The edge is treated as the missing entry to the body, so that the body's nodes are not each reported too.
    edge.entersBody = lacksBody;
    lacksBody = false;
  }
  for (const outcome of vertex.isInUnreadEdge ? [] : requiredOutcomesOf(fields)) {
    if (wired.has(outcome)) continue;
    const target = outcome === BODY_OUTCOMES[fields.type] ? 'the first node of its body' : `a node or to ${END}`;
    report.error('unwired_outcome', vertex, `Add an edge from ${quote(`${node}.${outcome}`)} to ${target}.`);
  }
}

function fixFor({ from, outcome }: Edge, known: ReadonlySet<string>, report: Report): string {
  if (from.type === 'loop_end') return 'Nothing follows a loop_end: go on from the "done" of its loop.';
  if (known.size === 0) return 'Nothing follows it, so remove this edge.';
  if (known.has(`case:${outcome}`)) return `Did you mean ${quote(`case:${outcome}`)}?`;
  return report.suggest(outcome, known, `Use one of ${listOf(known)}.`);
}

import { BigInteger, isJsonObject, quote, type Json, type JsonObject } from '#libs/json';
import { below, listOf, Report, WHOLE_FLOW, type Spot } from '../diagnostic.js';
import { END } from '../plan.js';
import { flowSchema } from '../schema/documents.js';
import { NODE_TYPE_NAMES, nodeSchema, type NodeType } from '../schema/node-types.js';
import { Reader, shown } from '../schema/reader.js';
import { Vertex, type Graph, type NodeDraft } from './graph.js';
import { checkNodeRules } from './node-rules.js';

/** Reads a flow's settings and nodes. Edges wait until the outcomes of its subflows are known. */
export function readNodes(document: Json, report: Report, { withParked = false } = {}): Graph {
  const reader = new Reader(report);
  const settings = reader.read(flowSchema(), document, WHOLE_FLOW) ?? {};
  const vertices = new Map<string, Vertex>();
  const parked = new Set<string>();
  for (const [index, written] of (settings.nodes ?? []).entries()) {
    const id = isJsonObject(written) ? written.id : undefined;
    const spot = {
      node: typeof id === 'string' || typeof id === 'number' || id instanceof BigInteger ? String(id) : null,
      path: ['nodes', index],
    };
    if (!isJsonObject(written)) {
      report.error('schema', spot, `A node must be a mapping with "id" and "type", but is ${shown(written!)}.`);
      continue;
    }
    if (spot.node !== null && (vertices.has(spot.node) || parked.has(spot.node))) {
      const message = `An earlier node also has the id ${quote(spot.node)}. Rename one.`;
      report.error('duplicate_id', below(spot, 'id'), message);
    }
    if (spot.node !== null && written.parked === true && !withParked) {
      if (!vertices.has(spot.node)) parked.add(spot.node);
      continue;
    }
    const faultsBefore = report.counts.error;
    const fields = readFields(written, spot, reader, report);
    if (spot.node === null) continue;
    // Once the report is full, lists are no longer read.
    const isValid = report.counts.error === faultsBefore && !report.isFull;
    const vertex = new Vertex(spot.node, spot.path, written, fields, isValid);
    checkNodeRules(vertex, report);
    if (vertex.node === END) {
      report.error('schema', below(spot, 'id'), `${END} is the target that ends a path. Give this node another id.`);
    } else if (!vertices.has(vertex.node)) {
      parked.delete(vertex.node);
      vertices.set(vertex.node, vertex);
    }
  }
  return { settings, vertices, parked, sites: reader.sites };
}

function readFields(written: JsonObject, spot: Spot, reader: Reader, report: Report): NodeDraft | undefined {
  const type = NODE_TYPE_NAMES.find((name) => name === written.type);
  if (type !== undefined) return reader.read(nodeSchema(type), written, spot) as NodeDraft;

  const guess = guessType(written, report);
  const problem = written.type === undefined ? 'is missing' : `is ${shown(written.type)}, which is not a node type`;
  const fix = guess === undefined ? `Use one of ${listOf(NODE_TYPE_NAMES)}.` : `Did you mean "${guess}"?`;
  report.error('schema', below(spot, 'type'), `"type" ${problem}. ${fix}`);
  if (guess === undefined) return undefined;
  // The guessed type keeps the graph's shape. Errors in the fields are dropped, since the guess may be wrong.
  return new Reader(new Report()).read(nodeSchema(guess), { ...written, type: guess }, spot) as NodeDraft;
}

function guessType(written: JsonObject, report: Report): NodeType | undefined {
  const near = typeof written.type === 'string' ? report.guess(written.type, NODE_TYPE_NAMES) : undefined;
  if (near !== undefined) return near as NodeType;
  const keys = Object.keys(written);
  const fitting = NODE_TYPE_NAMES.filter((type) => keys.every((key) => Object.hasOwn(nodeSchema(type).shape, key)));
  return fitting.length === 1 ? fitting[0] : undefined;
}

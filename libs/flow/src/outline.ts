import { toText } from '#libs/expression';
import { isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { isPipeline } from './compile-flow.js';
import { Report, WHOLE_FLOW } from './diagnostic.js';
import type { Edge, Graph, Vertex } from './graph/graph.js';
import { findStarts, pairUp } from './graph/pairing.js';
import { hopsOfNode, readEdges, type Hop } from './graph/read-edges.js';
import { readNodes } from './graph/read-nodes.js';
import { findRegions } from './graph/regions.js';
import { expand, isNested } from './nested/expand.js';
import type { Kind } from './nested/kinds.js';
import { addedNodesOf, shownHops, SKIPPED } from './nested/shown-hops.js';
import { idOf } from './pipeline/pipeline-unit.js';
import { isAlwaysTaken } from './pipeline/routes.js';
import { END, OTHER_OUTCOMES, type Plan, type StageEdge } from './plan.js';
import { pipelineSchema } from './schema/documents.js';
import { outcomesOf, type NodeType } from './schema/node-types.js';
import { Reader, type Site } from './schema/reader.js';
import type { ScopeSource } from './scope.js';

/** An outline is as much of a flow's shape as can be read despite its errors. The editor draws it. */
export interface Outline {
  kind: 'graph' | 'nested' | 'pipeline';
  nodes: OutlineNode[];
  edges: OutlineEdge[];
  /** The sites are the fields that hold expressions and templates. */
  sites: Site[];
  /** `variablesInScope` takes this. */
  scope: ScopeSource;
}

export interface OutlineNode {
  id: string;
  /** The type is undefined if the written one is unknown. */
  type: NodeType | undefined;
  path: JsonPath;
  written: JsonObject;
  /** In a nested flow, the node stands for this entry, and `written` has the fields that it would have in a graph. */
  entry?: { kind: Kind; written: JsonObject };
  /** The owner is the loop or foreach whose body holds the node. */
  owner: string | null;
  /**
   * The node's own outcomes come first, then any others that an edge names. A pipeline's step has one for each route.
   */
  outcomes: string[];
  /** The node's mode requires the `needed` fields, and ignores the `idle` fields. */
  needed: string[];
  idle: string[];
}

export interface OutlineEdge extends Hop {
  /** `return` finishes an iteration. The `outcome` of a `data` edge is the parameter that it feeds. */
  kind: 'next' | 'return' | 'break' | 'data';
}

/** Gives the outcomes that a step's handler or a subflow's child adds. */
type OwnOutcomes = (node: JsonObject) => readonly string[] | undefined;

export function outlineFlow(document: Json, ownOutcomes: OwnOutcomes = () => []): Outline {
  if (isPipeline(document)) return outlinePipeline(document as JsonObject);
  if (!isNested(document)) return outlineGraph(document, ownOutcomes);
  const { document: graph, added, origins, entries } = expand(document, (handler) => ownOutcomes({ handler }));
  const outline = outlineGraph(graph, ownOutcomes);
  const nodes = outline.nodes.map((node) => ({
    ...node,
    path: origins.pathOf(node.path),
    entry: entries.get(node.id),
  }));
  const sites = outline.sites.map((site) => ({ ...site, path: origins.pathOf(site.path) }));
  return withoutAdded({ ...outline, nodes, sites }, (id) => added.get(id));
}

/** Takes out what the compiler added to a nested flow. A `loop_end` stays, since it is drawn as a part of its loop. */
function withoutAdded({ nodes, edges, sites, scope }: Outline, entryOf: (id: string) => string | undefined): Outline {
  const marked = scope.nodes.map((node) => ({ ...node, added_for: entryOf(node.id) }));
  const added = addedNodesOf(marked);
  const failing = new Set(nodes.flatMap(({ id, type }) => (type === 'fail' ? id : [])));
  const shown = shownHops(
    // An empty body is drawn with no edge through it.
    edges.filter(({ from, outcome, kind }) => !failing.has(from) && !(outcome === 'iterate' && kind === 'return')),
    added,
  );
  const wired = new Set(shown.map(({ from, outcome }) => `${from}.${outcome}`));
  const guards = new Map(
    nodes.flatMap(({ id, type, written }) => (type === 'branch' && added.has(id) ? [[entryOf(id), written]] : [])),
  );
  const own = nodes
    .filter(({ id, type }) => !added.has(id) || type === 'loop_end')
    .map(({ written: { fork_ref, ...written }, ...node }) => {
      const unused = [OTHER_OUTCOMES, node.type === 'branch' && 'after', node.type === 'fail' && 'never'];
      const outcomes = node.outcomes.filter((outcome) => !unused.includes(outcome));
      outcomes.push(...[OTHER_OUTCOMES, SKIPPED].filter((outcome) => wired.has(`${node.id}.${outcome}`)));
      const guard = (guards.get(node.id)?.cases as JsonObject[] | undefined)?.[0]?.when;
      return { ...node, outcomes, written: guard === undefined ? written : { ...written, if: guard } };
    });
  return { kind: 'nested', nodes: own, edges: shown, sites, scope: { ...scope, nodes: marked } };
}

function outlineGraph(document: Json, ownOutcomes: OwnOutcomes): Outline {
  const ignored = new Report();
  const graph = readNodes(document, ignored, { withParked: true });
  readEdges(graph, () => undefined, ignored);
  pairUp(graph, ignored);
  findRegions(graph, findStarts(graph, ignored), ignored);
  const vertices = [...graph.vertices.values()];
  const nodes = vertices.map((vertex): OutlineNode => {
    const { node: id, type, path, written, fields, outgoing, neededFields: needed, idleFields: idle } = vertex;
    const known = fields ? outcomesOf(fields, ownOutcomes(written)) : [];
    const outcomes = [...new Set([...known, ...outgoing.map(({ outcome }) => outcome)])];
    return { id, type, path, written, owner: ownerOf(vertex), outcomes, needed, idle };
  });
  const edges = vertices.flatMap(({ node, outgoing, dataEdges }): OutlineEdge[] => [
    ...outgoing.flatMap((edge) => (edge.to === undefined ? [] : outlineEdge(edge))),
    ...dataEdges
      .filter(({ from }) => graph.vertices.has(from))
      .map(({ from, input }) => ({ from, outcome: input, to: node, kind: 'data' as const })),
  ]);
  return { kind: 'graph', nodes, edges, sites: graph.sites, scope: scopeOf(graph) };
}

/** Outlines a run's flow when only its plan is stored, and not its source. */
export function outlinePlan({ nodes, pipeline }: Plan): Outline {
  const document = pipeline
    ? { pipeline: nodes.map((node) => node.type === 'step' && { id: node.id, service: node.handler, ...node.stage }) }
    : {
        nodes: nodes.map((node) => ({
          ...node,
          ...(node.type === 'loop' && { loop_mode: node.mode }),
          ...(node.type === 'loop_end' && { loop_ref: node.owner }),
        })),
        edges: nodes.flatMap((node) => [
          ...hopsOfNode(node),
          ...(node.type === 'step' ? node.data_edges : []).map(({ from, input }) => ({ from, to: node.id, input })),
        ]),
      };
  const outline = outlineFlow(document as unknown as Json);
  const added = addedNodesOf(nodes);
  return added.size === 0 ? outline : withoutAdded(outline, (id) => added.get(id)?.entry);
}

function ownerOf({ region }: Vertex): string | null {
  return region?.head?.node ?? null;
}

function outlineEdge({ from, outcome, to, entersBody, landing }: Edge): OutlineEdge {
  const region = entersBody ? from.body : from.region;
  const returns =
    to?.type === 'loop_end' || (to?.type === 'foreach' && to.body !== undefined && region?.isWithin(to.body));
  const kind = landing !== undefined && landing !== region ? 'break' : returns ? 'return' : 'next';
  return { from: from.node, outcome, to: to?.node ?? END, kind };
}

function scopeOf({ settings, vertices }: Graph): ScopeSource {
  const nodes = [...vertices.values()].map((vertex) => {
    const { node: id, type, fields } = vertex;
    const assignments = fields?.type === 'set_vars' ? (fields.assignments ?? []) : [];
    return {
      id,
      type,
      owner: ownerOf(vertex),
      ...(fields?.type === 'loop' && { mode: fields.loop_mode, as: fields.as }),
      ...(fields?.type === 'foreach' && { mode: 'for_each', as: fields.as }),
      assignments: assignments.flatMap((assignment) => (assignment?.name ? { name: assignment.name } : [])),
    };
  });
  return { nodes, inputs: settings.inputs ?? null, parameter_inputs: {}, state: settings.state ?? {} };
}

function outlinePipeline(document: JsonObject): Outline {
  const stages = new Reader(new Report()).read(pipelineSchema(), document, WHOLE_FLOW)?.pipeline ?? [];
  const written = document.pipeline as Json[];
  const ids = stages.map((_, index) => idOf(written[index]!));
  const known = new Set<string | null>([...ids, END]);
  const nodes = new Map<string, OutlineNode>();
  const edges: OutlineEdge[] = [];
  for (const [index, stage] of stages.entries()) {
    const id = ids[index];
    if (!id || nodes.has(id)) continue;
    const next = (stage?.next ?? []).filter((edge) => edge?.goto !== undefined) as StageEdge[];
    const ways = next.map((edge): [string, string] => [captionOf(edge), edge.goto === 'end' ? END : edge.goto]);
    if (stage?.stop_if) ways.unshift([`stop if ${wordsOf(stage.stop_if)}`, END]);
    if (!next.some(isAlwaysTaken)) ways.push(['success', ids[index + 1] ?? END]);
    for (const [outcome, to] of ways) if (known.has(to)) edges.push({ from: id, outcome, to, kind: 'next' });
    const outcomes = [...new Set(ways.map(([outcome]) => outcome))];
    const fields = isJsonObject(written[index]) ? written[index] : {};
    const path = ['pipeline', index];
    nodes.set(id, { id, type: 'step', path, written: fields, owner: null, outcomes, needed: [], idle: [] });
  }
  const scope = { nodes: [], inputs: null, parameter_inputs: {}, state: {}, pipeline: {} };
  return { kind: 'pipeline', nodes: [...nodes.values()], edges, sites: [], scope };
}

function captionOf({ when, max_iterations }: StageEdge): string {
  const parts = [when && wordsOf(when), max_iterations && `at most ${max_iterations}`].filter(Boolean);
  return parts.join(', ') || 'success';
}

function wordsOf(condition: object): string {
  return Object.entries(condition as JsonObject)
    .map(([key, value]) => `${key} ${toText(value)}`)
    .join(', ');
}

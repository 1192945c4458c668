import { getKey, type Json, type JsonObject } from '#libs/json';
import { hopsOf, type Hop } from '../graph/read-edges.js';
import type { Plan } from '../plan.js';
import { expand, isNested } from './expand.js';

/**
 * Gives the graph that a valid nested flow stands for, with its defaults written out. A graph is given back as it is.
 * A handler that is not among `handlers` gets an edge from `*`, so that the graph fits whatever outcomes it has.
 */
export function toGraph(document: Json, handlers: Plan['handlers'] = {}): Json {
  if (!isNested(document)) return document;
  const { nodes, edges, outputs, ...settings } = expand(document, (name) => getKey(handlers, name)?.outcomes).document;
  const graph: JsonObject = { ...settings, nodes: nodes!, edges: (edges as unknown as Hop[]).map(shortEdge) };
  return outputs === undefined ? graph : { ...graph, outputs };
}

/** An outcome that the short form cannot spell keeps its edge a mapping. */
function shortEdge({ from, outcome, to }: Hop): Json {
  const text = `${from}${outcome === 'success' ? '' : `.${outcome}`} -> ${to}`;
  return hopsOf(text)?.[0]!.outcome === outcome ? text : { from, outcome, to };
}

import { toText } from '#libs/expression';
import { isJsonObject, type Json } from '#libs/json';
import { END, hopsOf, type Hop, type OutlineEdge } from '#libs/flow';
import type { YamlEdit } from './yaml-edit.js';

/** As in the outline, a data edge's `outcome` is the parameter that it feeds. */
export type WrittenEdge = Hop & Partial<Pick<OutlineEdge, 'kind'>>;

const EDGES = ['edges'];

/** Replaces each edge, in place, with the edges that `change` gives. The order of edges decides the order of a run. */
export function rewriteEdges(yaml: YamlEdit, change: (edge: WrittenEdge) => WrittenEdge[]): void {
  const entries = yaml.get(EDGES);
  for (const [index, entry] of [...(Array.isArray(entries) ? entries : []).entries()].reverse()) {
    const before = edgesIn(entry);
    const after = before.flatMap(change);
    if (JSON.stringify(after) === JSON.stringify(before)) continue;
    const path = [...EDGES, index];
    const keepsItsMapping = isJsonObject(entry) && after.length > 0;
    const rest = entriesOf(after.slice(keepsItsMapping ? 1 : 0));
    if (keepsItsMapping) {
      for (const key of ['from', 'outcome', 'to'] as const) {
        if (after[0]![key] !== before[0]![key]) yaml.set([...path, key], after[0]![key]);
      }
    } else yaml.set(path, rest.shift());
    for (const added of rest.reverse()) yaml.insert(EDGES, added, index + 1);
  }
}

export function isSameEdge(a: WrittenEdge, b: WrittenEdge): boolean {
  return a.from === b.from && a.outcome === b.outcome && a.to === b.to && (a.kind === 'data') === (b.kind === 'data');
}

/** Adds an edge unless it exists. It replaces an edge from the same outcome to `END`. */
export function connect(yaml: YamlEdit, hop: Hop): void {
  let isThere = false;
  rewriteEdges(yaml, (edge) => {
    if (!isSameEdge(edge, hop) && !isSameEdge(edge, { ...hop, to: END })) return [edge];
    isThere = true;
    return [hop];
  });
  if (!isThere) yaml.insert(EDGES, entriesOf([hop])[0]!);
}

export function disconnect(yaml: YamlEdit, edges: readonly WrittenEdge[]): void {
  rewriteEdges(yaml, (edge) => (edges.some((other) => isSameEdge(edge, other)) ? [] : [edge]));
}

export function edgesIn(entry: Json): WrittenEdge[] {
  if (typeof entry === 'string') return hopsOf(entry) ?? [];
  if (!isJsonObject(entry)) return [];
  const [from, to] = [toText(entry.from ?? ''), toText(entry.to ?? '')];
  if (entry.input !== undefined) return [{ from, outcome: toText(entry.input), to, kind: 'data' }];
  return [{ from, outcome: toText(entry.outcome ?? 'success'), to }];
}

/** Consecutive edges are written as one chain. An edge that the short form cannot express becomes a mapping. */
export function entriesOf(hops: Hop[]): Json[] {
  const entries: Json[] = [];
  for (const [index, { from, outcome, to }] of hops.entries()) {
    const text = `${from}${outcome === 'success' ? '' : `.${outcome}`} -> ${to}`;
    const [read, last] = [hopsOf(text), entries.at(-1)];
    if (read?.length !== 1 || !isSameEdge(read[0]!, { from, outcome, to })) entries.push({ from, outcome, to });
    else if (typeof last === 'string' && hops[index - 1]!.to === from)
      entries[entries.length - 1] = last + text.slice(from.length);
    else entries.push(text);
  }
  return entries;
}

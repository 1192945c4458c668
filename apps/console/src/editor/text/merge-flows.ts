import { diff3Merge } from 'node-diff3';
import { END, outlineFlow } from '#libs/flow';
import { isJsonObject, sameJson, type Json, type JsonObject } from '#libs/json';
import { groupBy } from '../../group-by.js';
import { mergeEntries } from '../nested/merge-entries.js';
import { edgesIn, entriesOf, rewriteEdges, type WrittenEdge } from './edge-edits.js';
import { mergeValues } from './merge-values.js';
import { valueOfText } from './outline-text.js';
import { renameNodes } from './rename.js';
import { rewrite, type Donor } from './rewrite.js';
import { commentCounts } from './yaml-comments.js';
import { YamlEdit } from './yaml-edit.js';

export interface Merge {
  text: string;
  /** Both sides changed these places, and the text has ours. */
  clashes: string[];
}

/** A route is the edges from one outcome, or the data edges from one node into one parameter. */
type Routes = Map<string, (WrittenEdge & { written?: Json })[]>;

/** The time to merge lines grows with their square. */
const LINES_MAX = 5000;

/** Merges two edits of one flow by node, field and edge. It gives nothing if a side cannot be read. */
export function mergeFlows(baseText: string, ourText: string, theirText: string): Merge | undefined {
  const [base, written, theirs] = [flowIn(baseText) ?? {}, flowIn(ourText), flowIn(theirText)];
  if (!written || !theirs) return undefined;
  const ownText = withOwnIds(ourText, base, written, theirs);
  const ours = flowIn(ownText)!;
  const clashes: string[][] = [];
  const forms = new Set([ours, theirs, ...(baseText ? [base] : [])].map((flow) => outlineFlow(flow).kind));
  if (forms.size > 1) return { text: ourText, clashes: ['the whole flow, since one of you changed its form'] };
  const entries = forms.has('nested') ? mergeEntries(base, ours, theirs, clashes) : undefined;
  const rest = (flow: JsonObject): JsonObject => ({ ...withoutEdges(flow), ...(entries && { do: entries.list }) });
  const wanted = mergeValues(rest(base), rest(ours), rest(theirs), clashes);
  const routes = mergeRoutes(routesOf(base), routesOf(ours), routesOf(theirs), clashes);

  const [own, other] = [new YamlEdit(ownText), new YamlEdit(theirText)];
  const donor: Donor = (item) => {
    const source = entries?.sources.get(item);
    return source && { node: (source.isOurs ? own : other).copy(source.path), value: source.written };
  };
  // The text to start from only brings comments and formatting along. The values are then put right.
  const texts = [mergeLines(baseText, ownText, theirText), ownText, theirText].flatMap((start) => {
    const found = flowIn(start);
    if (!found) return [];
    const yaml = new YamlEdit(start);
    rewrite(yaml, [], withoutEdges(found), wanted, donor);
    rewriteRoutes(yaml, routesOf(found), routes);
    return yaml.text;
  });
  const text = withBestComments(texts, baseText, ownText, theirText);
  return { text, clashes: [...new Set(clashes.map((path) => path.join(' › ')))] };
}

/** Merging lines can drop or repeat the comments of something that has moved. This picks the text that does so least. */
function withBestComments(texts: string[], base: string, ours: string, theirs: string): string {
  const [before, own, other] = [commentCounts(base), commentCounts(ours), commentCounts(theirs)];
  const faults = texts.map(commentCounts).map((found) => {
    const all = [...new Set([own, other, found].flatMap((counts) => [...counts.keys()]))];
    const wantedOf = (line: string): number | undefined => (own.get(line) === before.get(line) ? other : own).get(line);
    return all.filter((line) => found.get(line) !== wantedOf(line)).length;
  });
  return texts[faults.indexOf(Math.min(...faults))]!;
}

function flowIn(text: string): JsonObject | undefined {
  const value = valueOfText(text);
  return isJsonObject(value) ? value : undefined;
}

function withoutEdges({ edges, ...rest }: JsonObject): JsonObject {
  return rest;
}

/** Two people who each add a step both get `step_1`. Ours then takes another id, so that both steps stay. */
function withOwnIds(text: string, base: JsonObject, ours: JsonObject, theirs: JsonObject): string {
  const outline = outlineFlow(ours);
  if (outline.kind === 'pipeline') return text;
  const old = new Set(outlineFlow(base).nodes.map(({ id }) => id));
  const other = new Map(outlineFlow(theirs).nodes.map((node) => [node.id, node]));
  const taken = new Set([...other.keys(), ...outline.nodes.map(({ id }) => id)]);
  const names = new Map<string, string>();
  for (const { id, type, path, entry, written } of outline.nodes) {
    const twin = other.get(id);
    if (old.has(id) || !twin || type === 'start' || (outline.kind === 'nested' && !entry)) continue;
    const isSame = entry
      ? sameJson([path, entry.written], [twin.path, twin.entry?.written])
      : sameJson(written, twin.written);
    // The end of a renamed loop, or the join of a renamed fork, belongs to our node even if it reads the same.
    if (isSame && !names.has((written.loop_ref ?? written.fork_ref) as string)) continue;
    let name = id;
    for (let number = 2; taken.has(name); number++) name = `${id.replace(/_\d+$/, '')}_${number}`;
    taken.add(name);
    names.set(id, name);
  }
  if (names.size === 0) return text;
  const yaml = new YamlEdit(text);
  renameNodes(yaml, outline, names);
  return yaml.text;
}

function routeOf({ from, outcome, kind }: WrittenEdge): string {
  return kind === 'data' ? `data from ${from} to ${outcome}` : `${from}.${outcome}`;
}

function routesOf({ edges }: JsonObject): Routes {
  const all = (Array.isArray(edges) ? edges : []).flatMap((written) =>
    edgesIn(written).map((edge) => (edge.kind === 'data' ? { ...edge, written } : edge)),
  );
  return groupBy(all, routeOf);
}

function mergeRoutes(base: Routes, ours: Routes, theirs: Routes, clashes: string[][]): Routes {
  const merged: Routes = new Map();
  for (const route of new Set([...ours.keys(), ...theirs.keys()])) {
    const [before, own, other] = [base.get(route) ?? [], ours.get(route) ?? [], theirs.get(route) ?? []];
    const holds = (edges: WrittenEdge[], edge: WrittenEdge): boolean => edges.some((one) => sameJson(one, edge));
    const onlyAdds = (edges: WrittenEdge[]): boolean => before.every((edge) => edge.to === END || holds(edges, edge));
    if (sameJson(before, own)) merged.set(route, other);
    else if (sameJson(before, other) || sameJson(own, other)) merged.set(route, own);
    else if (onlyAdds(own) && onlyAdds(other))
      merged.set(route, [...other, ...own.filter((edge) => !holds(other, edge))]);
    else {
      // Two nodes that were put on one edge have no order that both sides chose.
      clashes.push(['edges', route]);
      merged.set(route, own);
    }
  }
  return merged;
}

function mergeLines(base: string, ours: string, theirs: string): string {
  const [before, own, other] = [base.split('\n'), ours.split('\n'), theirs.split('\n')];
  if (Math.max(before.length, own.length, other.length) > LINES_MAX) return ours;
  const lines = diff3Merge(own, before, other).flatMap(({ ok, conflict }) => {
    if (!conflict) return ok;
    const { a, o, b } = conflict;
    if (o.length === 0) return [...a, ...b];
    const isLineForLine = a.length === o.length && b.length === o.length;
    return isLineForLine ? a.map((line, index) => (line === o[index] ? b[index]! : line)) : a;
  });
  return lines.join('\n');
}

function rewriteRoutes(yaml: YamlEdit, found: Routes, wanted: Routes): void {
  const differs = (route: string): boolean => !sameJson(found.get(route) ?? [], wanted.get(route) ?? []);
  rewriteEdges(yaml, (edge) => (differs(routeOf(edge)) ? [] : [edge]));
  for (const edge of [...wanted].flatMap(([route, edges]) => (differs(route) ? edges : [])))
    yaml.insert(['edges'], edge.written ?? entriesOf([edge])[0]!);
}

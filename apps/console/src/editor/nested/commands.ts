import { END, isFatalOutcome, keysOf, writeYaml, type Hop, type Kind } from '#libs/flow';
import { getKey, isJsonObject } from '#libs/json';
import type { Editing } from '../editing.js';
import { holdsNodes, NOTHING_TO_PASTE, pasteNodes } from '../text/clipboard.js';
import { connect, disconnect, isSameEdge, type WrittenEdge } from '../text/edge-edits.js';
import type { Destination, NewNode } from '../text/node-edits.js';
import { outlineOfText } from '../text/outline-text.js';
import { park } from '../text/parking.js';
import { YamlEdit } from '../text/yaml-edit.js';
import { hopInGraph } from './convert.js';
import { copyEntries, entriesAsNodes, holdsEntries, pasteEntries } from './entry-clipboard.js';
import { insertEntries, moveEntries, removeEntries, wrapEntries } from './entry-edits.js';
import { newEntry } from './new-entries.js';
import {
  emptyPlace,
  entryOf,
  FIRST_PLACE,
  lastPlace,
  outermost,
  placeBeside,
  placeNear,
  placeOn,
  type Place,
} from './places.js';

const ORIGIN = { x: 0, y: 0 };

export function add(editing: Editing, { kind, value }: NewNode, { place, after }: Destination): void {
  const { edit, outline, select, offerGraph } = editing;
  const entry = newEntry(outline, kind!, value);
  function insert(at: Place): void {
    edit((yaml) => insertEntries(yaml, at, [entry]));
    select([entry.id]);
  }
  if (place ?? after) return insert(place ?? placeOn(outline, after!));
  offerGraph({
    reason: 'Nothing leads to a node there. A graph can keep a loose node parked, and a nested flow cannot.',
    action: 'Convert and park it',
    change(yaml, graph) {
      const ids = pasteNodes(yaml, graph, entriesAsNodes(writeYaml({ do: [entry] })), ORIGIN);
      park(yaml, outlineOfText(yaml.text), ids);
      select(ids);
    },
    instead: { action: 'Add it at the end', run: () => insert(lastPlace(outline, ['do'])) },
  });
}

/** The place is in the selected entry while that has an empty list. */
export function nextPlace(editing: Editing): Destination {
  const selected = outermost(editing.outline, editing.selection).at(-1);
  return { place: (selected && emptyPlace(selected)) ?? placeAfterSelection(editing) };
}

function placeAfterSelection({ outline, selection }: Editing): Place {
  const selected = outermost(outline, selection).at(-1);
  if (selected) return placeBeside(selected);
  return selection.length > 0 ? FIRST_PLACE : lastPlace(outline, ['do']);
}

/** An entry's edges follow from its place, so edges are removed only when no entry is. */
export function remove(editing: Editing, ids: readonly string[], edges: WrittenEdge[] = []): void {
  const { edit, outline, select, offerGraph } = editing;
  if (ids.length > 0) {
    edit((yaml) => removeEntries(yaml, outermost(outline, ids)));
    return select([]);
  }
  const lanes = edges.flatMap(({ from, outcome }) => {
    const { type, path, entry } = entryOf(outline, from) ?? {};
    const lane = isJsonObject(entry?.written.on) ? getKey(entry.written.on, outcome) : undefined;
    return Array.isArray(lane) && lane.length === 0 && isFatalOutcome(type!, outcome)
      ? [[...path!, 'on', outcome]]
      : [];
  });
  if (lanes.length === edges.length) return edit((yaml) => lanes.forEach((lane) => removeLane(yaml, lane)));
  offerGraph({
    reason: 'In a nested flow each entry leads to the next, so this edge cannot be removed alone.',
    action: 'Convert and remove it',
    change(yaml, graph) {
      const forks = graph.nodes.flatMap(({ id, type }) => (type === 'fork' ? id : []));
      const hops = edges.map((edge) => hopInGraph(outline, edge));
      // An edge into a fork's branch is drawn from whatever comes before the fork.
      const intoBranches = hops.flatMap(({ to }) => forks.map((from) => ({ from, outcome: 'success', to })));
      disconnect(yaml, [...hops, ...intoBranches]);
    },
  });
}

function removeLane(yaml: YamlEdit, lane: Place): void {
  yaml.set(lane, undefined);
  if (Object.keys(yaml.get(lane.slice(0, -1))!).length === 0) yaml.set(lane.slice(0, -1), undefined);
}

/** The one edge that a nested flow can gain without a new entry is from an outcome to whatever follows its entry. */
export function link({ edit, text, outline, offerGraph }: Editing, hop: Hop): void {
  if (outline.edges.some((edge) => isSameEdge(edge, hop))) return;
  const source = entryOf(outline, hop.from);
  const isWired = outline.edges.some(({ from, outcome }) => from === hop.from && outcome === hop.outcome);
  if (source && !isWired && keysOf(source.entry.kind).has('on')) {
    const goOn = (yaml: YamlEdit): void => yaml.set([...source.path, 'on', hop.outcome], []);
    const trial = new YamlEdit(text);
    goOn(trial);
    if (outlineOfText(trial.text).edges.some((edge) => isSameEdge(edge, hop))) return edit(goOn);
  }
  offerGraph({
    reason: `A nested flow runs from top to bottom, so it cannot hold an edge from ${hop.outcome} of ${hop.from} to ${hop.to === END ? 'the end' : hop.to}.`,
    action: 'Convert and connect',
    change: (yaml) => connect(yaml, hopInGraph(outline, hop)),
  });
}

export function parkNode({ offerGraph }: Editing, id: string): void {
  offerGraph({
    reason: 'A graph can keep a loose node parked, and a nested flow cannot.',
    action: 'Convert and park it',
    change: (yaml, graph) => park(yaml, graph, [id]),
  });
}

export function copy({ text, outline, selection }: Editing): string {
  return copyEntries(text, outline, selection);
}

export function paste(editing: Editing, text: string): void {
  const { edit, outline, select, offerGraph } = editing;
  if (holdsNodes(text)) {
    return offerGraph({
      reason: 'The clipboard holds nodes and edges, which a nested flow does not have.',
      action: 'Convert and paste',
      change: (yaml, graph) => select(pasteNodes(yaml, graph, text, ORIGIN)),
    });
  }
  edit((yaml) => {
    if (!holdsEntries(text)) throw new Error(NOTHING_TO_PASTE);
    select(pasteEntries(yaml, outline, text, placeAfterSelection(editing)));
  });
}

export function moveTo({ edit, outline }: Editing, ids: readonly string[], place: Place): void {
  edit((yaml) => moveEntries(yaml, outermost(outline, ids), place));
}

/** Moves the selected entries one place earlier or later. */
export function shift(editing: Editing, direction: -1 | 1): void {
  const { outline, selection } = editing;
  const foremost = outermost(outline, selection).at(direction < 0 ? 0 : -1);
  const place = foremost && placeNear(outline, foremost, direction);
  if (place) moveTo(editing, selection, place);
}

export function wrap({ edit, outline, selection, select }: Editing, kind: Kind): void {
  const wrapper = newEntry(outline, kind);
  edit((yaml) => {
    wrapEntries(yaml, outermost(outline, selection), wrapper);
    select([wrapper.id]);
  });
}

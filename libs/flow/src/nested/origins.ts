import { quote, type JsonObject, type JsonPath } from '#libs/json';
import type { Spot } from '../diagnostic.js';
import type { EdgeDocument, NodeDocument } from '../schema/documents.js';
import type { Entry } from './entries.js';
import { KINDS } from './kinds.js';

/** These sentences of the graph's checks speak of parts that a nested flow does not have. */
const REWORDINGS: [RegExp, string][] = [
  [/Add an edge to it, .*$/, 'It is under "*", and the entry above has no other outcome. Remove it.'],
  [/(?<=Use one of )iterate, /, ''],
  [/or change branch_mode\.$/, 'since "equals" goes with a "value_expr" beside "branch", and "when" does not.'],
  [/Make this node part of the body\./, 'Move this entry under the loop\'s "do".'],
];

/** Finds where the author of a nested flow wrote each part of the graph that the flow was expanded to. */
export class Origins {
  constructor(
    private readonly nodes: readonly NodeDocument[],
    private readonly edges: readonly EdgeDocument[],
    private readonly added: ReadonlyMap<string, string>,
    private readonly entries: ReadonlyMap<string, Entry>,
  ) {}

  pathOf(path: JsonPath): JsonPath {
    const [list, index, ...rest] = path;
    if (list !== 'nodes' && list !== 'edges') return path;
    if (typeof index !== 'number') return ['do'];
    if (list === 'edges') {
      const { from, outcome } = this.edges[index] as { from: string; outcome: string };
      const entry = this.#entryOf(from);
      if (entry === undefined) return ['do'];
      return entry.on.some(([laned]) => laned === outcome) ? [...entry.path, 'on', outcome] : entry.path;
    }
    const { id, type } = this.nodes[index]!;
    if (type === 'start') return ['start', ...rest];
    const entry = this.#entryOf(id);
    if (entry === undefined) return ['do'];
    if (!this.added.has(id)) return [...entry.path, ...withinEntry(entry, rest)];
    return type === 'branch' ? [...entry.path, 'if'] : entry.path;
  }

  /** Restates a problem of the graph in the author's terms: their entry, their line, and their name for the field. */
  readonly restate = (spot: Spot, said: string): [Spot, string] => {
    const message = REWORDINGS.reduce((text, [graphWords, ownWords]) => text.replace(graphWords, ownWords), said);
    const path = this.pathOf(spot.path);
    const node = spot.node === null ? null : (this.added.get(spot.node) ?? spot.node);
    const [field, key] = [spot.path, path].map((keys) => quote(String(keys.at(-1))));
    const isRenamed = typeof path.at(-1) === 'string' && message.startsWith(`${field!} `);
    return [{ node, path, within: spot.within }, isRenamed ? key! + message.slice(field!.length) : message];
  };

  #entryOf(id: string): Entry | undefined {
    return this.entries.get(this.added.get(id) ?? id);
  }
}

function withinEntry({ kind, value }: Entry, path: JsonPath): JsonPath {
  const [field, ...rest] = path;
  const isValue = field === KINDS[kind].field || (field === 'items' && kind === 'for_each');
  if (!isValue) return path;
  if (kind === 'set' && rest.length > 0) return [kind, Object.keys(value as JsonObject)[rest[0] as number]!];
  return kind === 'if' || kind === 'break_if' ? [kind] : [kind, ...rest];
}

import {
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  parseDocument,
  visit,
  type Document,
  type Node,
  type Pair,
  type ToStringOptions,
  type YAMLSeq,
} from 'yaml';
import { forYaml } from '#libs/flow';
import { stringifyJson, type Json, type JsonPath } from '#libs/json';
import { carryChanges } from './carry-changes.js';
import { commentsIn, putCommentsAbove, settleComments } from './yaml-comments.js';

/** Keys are text, as libs/flow reads them, and big integers keep their digits. */
const READING = { schema: 'core', stringKeys: true, intAsBigInt: true, uniqueKeys: false, merge: false } as const;

/** Edits a YAML text, keeping its comments and leaving untouched lines as they were typed. */
export class YamlEdit {
  private readonly document: Document;
  private readonly style: ToStringOptions;
  private untouched: string;
  /** Retyping a field removes its key for a moment. The key then comes back to its place, with its comments. */
  private readonly removed = new WeakMap<Node, Map<unknown, { pair: Pair; index: number }>>();

  constructor(private original: string) {
    this.document = parseDocument(original, READING);
    settleComments(this.document, original);
    this.style = styleOf(original);
    this.untouched = this.write();
  }

  /** Gives the text with the changes so far. More changes may follow, without parsing the text again. */
  get text(): string {
    const written = this.write();
    this.original = this.mergedIntoOriginal(written);
    this.untouched = written;
    return this.original;
  }

  private mergedIntoOriginal(written: string): string {
    if (written === this.untouched) return this.original;
    if (this.original === this.untouched) return written;
    // The library reformats the whole document, so only the lines that the edit changed are merged into the original.
    const merged = carryChanges(this.untouched, written, this.original);
    return merged !== undefined && jsonOf(parseDocument(merged, READING)) === jsonOf(this.document) ? merged : written;
  }

  get(path: JsonPath): Json | undefined {
    const node = this.document.getIn(path, true);
    return (isNode(node) ? node.toJS(this.document) : node) as Json | undefined;
  }

  /** Gives the YAML node at a path, which stays the same object wherever an edit moves it. */
  nodeAt(path: JsonPath): unknown {
    return this.document.getIn(path, true);
  }

  /**
   * Sets a value, and creates missing mappings on the path. Undefined removes the key or item. A new key goes last in its
   * mapping, or at `index`.
   */
  set(path: JsonPath, value: Json | undefined, { flow = false, index = Infinity } = {}): void {
    this.makeWritable(path.slice(0, -1), value !== undefined);
    const isNew = !this.document.hasIn(path) && value !== undefined && !this.restore(path);
    const old = this.document.getIn(path, true);
    if (isScalar(old) && typeof old.value === 'string' && typeof value === 'string') {
      old.value = value;
      // A block scalar cannot be empty, or hold leading or trailing spaces.
      if (/^\s|[^\S\n]$|^$/.test(value) && old.type?.startsWith('BLOCK')) old.type = undefined;
      return;
    }
    this.inlineAliasesOf(old);
    if (value === undefined) {
      if (this.document.hasIn(path)) this.remove(path);
      return;
    }
    const node = this.document.createNode(forYaml(value), { flow });
    if (isNode(old))
      Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore, spaceBefore: old.spaceBefore });
    this.useBlockStyleIfEmpty(path.slice(0, -1));
    this.document.setIn(path, node);
    const parent = this.nodeAt(path.slice(0, -1));
    if (isNew && isMap(parent)) parent.items.splice(index, 0, parent.items.pop()!);
  }

  private remove(path: JsonPath): void {
    const parent = this.nodeAt(path.slice(0, -1));
    if (isMap(parent)) {
      const pair = this.pairAt(path)!;
      if (!this.removed.has(parent)) this.removed.set(parent, new Map());
      this.removed.get(parent)!.set(path.at(-1), { pair, index: parent.items.indexOf(pair) });
    }
    this.document.deleteIn(path);
  }

  private restore(path: JsonPath): boolean {
    const parent = this.nodeAt(path.slice(0, -1));
    const gone = isMap(parent) && this.removed.get(parent)?.get(path.at(-1));
    if (!gone) return false;
    parent.items.splice(gone.index, 0, gone.pair);
    this.removed.get(parent)!.delete(path.at(-1));
    return true;
  }

  /** Takes an item out of its list, with its comments, so that it can be inserted elsewhere. */
  take(path: JsonPath): Node {
    this.makeWritable(path, false);
    const node = this.nodeAt(path) as Node;
    this.inlineAliasesOf(node);
    // An alias must come after its anchor, which it may not do in its new place.
    visit(node, { Alias: (_, alias) => this.document.createNode(alias.toJS(this.document)) });
    this.document.deleteIn(path);
    return node;
  }

  /** Writes the collections on a path over several lines, and not in brackets. */
  spread(path: JsonPath): void {
    for (let length = 0; length <= path.length; length++) {
      const node = this.nodeAt(path.slice(0, length));
      if (!isCollection(node) || !node.flow) continue;
      node.flow = false;
      // The comment that was beside the brackets would otherwise come after the last line.
      if (node.comment) putCommentsAbove(node, [node.comment]);
      node.comment = undefined;
    }
  }

  /** Adds to a list, by default at its end. A YAML node is taken as it is, with its comments. */
  insert(path: JsonPath, value: Json | Node, index = Infinity): void {
    const item = isNode(value) ? value : this.document.createNode(forYaml(value));
    const { items } = this.list(path);
    this.useBlockStyleIfEmpty(path);
    items.splice(index, 0, item);
  }

  move(path: JsonPath, from: number, to: number): void {
    const { items } = this.list(path);
    for (const item of items) this.inlineAliasesOf(item);
    items.splice(to, 0, ...items.splice(from, 1));
  }

  renameKey(path: JsonPath, name: string): void {
    this.makeWritable(path.slice(0, -1), false);
    const pair = this.pairAt(path);
    if (pair && isScalar(pair.key)) pair.key.value = name;
    else if (pair) pair.key = name;
  }

  /** Gives the comments of a key and of all that is under it. */
  commentsAt(path: JsonPath): string[] {
    const { key, value } = this.pairAt(path) ?? {};
    return [key, value].filter(isNode).flatMap(commentsIn);
  }

  private pairAt(path: JsonPath): Pair | undefined {
    const mapping = this.nodeAt(path.slice(0, -1));
    return isMap(mapping) ? mapping.items.find(({ key }) => String(key) === path.at(-1)) : undefined;
  }

  /** Copies a list's item with its comments, and with its aliases expanded. */
  copy(path: JsonPath): Node {
    return this.copies(path.slice(0, -1))[path.at(-1) as number]!;
  }

  /** Copies a list's items, with their aliases expanded. */
  copies(path: JsonPath): Node[] {
    this.inlineAliasesOf(this.document.contents);
    return this.list(path).items.map((item) => (item as Node).clone() as Node);
  }

  private list(path: JsonPath): YAMLSeq {
    this.makeWritable(path, false);
    if (!isSeq(this.document.getIn(path))) this.set(path, []);
    return this.document.getIn(path) as YAMLSeq;
  }

  /** Makes a path safe to write under: an alias on it becomes a copy, so that its other users do not change. */
  private makeWritable(path: JsonPath, create: boolean): void {
    for (let length = 0; length <= path.length; length++) {
      const part = path.slice(0, length);
      const node = this.document.getIn(part, true);
      if (isAlias(node)) this.document.setIn(part, this.document.createNode(node.toJS(this.document)));
      else if (create && !isCollection(node)) this.document.setIn(part, this.document.createNode({}));
    }
  }

  /** Before a node is moved or removed, each alias of an anchor in it is replaced by a copy. */
  private inlineAliasesOf(node: unknown): void {
    if (!isNode(node)) return;
    const anchored = new Set<unknown>();
    visit(node, { Value: (_, inner) => void (inner.anchor && anchored.add(inner)) });
    if (anchored.size === 0) return;
    const { document } = this;
    visit(document, {
      Alias: (_, alias) =>
        anchored.has(alias.resolve(document)) ? document.createNode(alias.toJS(document)) : undefined,
    });
  }

  /** An empty collection is always written in brackets, so that is no sign of the style that the author prefers. */
  private useBlockStyleIfEmpty(path: JsonPath): void {
    const node = this.document.getIn(path);
    if (isCollection(node) && node.items.length === 0) node.flow = false;
  }

  private write(): string {
    if (!/^\s*\{\s*"/.test(this.original)) return this.document.toString(this.style);
    return `${jsonOf(this.document, this.style.indent)}\n`;
  }
}

function jsonOf(document: Document, indent?: number): string | undefined {
  if (document.errors.length > 0) return undefined;
  return stringifyJson(document.toJS({ maxAliasCount: -1 }), indent);
}

function styleOf(text: string): ToStringOptions {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  return {
    lineWidth: 0,
    indent: /^(?:\w.*:|\{)\n( +)\S/m.exec(text)?.[1]!.length ?? 2,
    indentSeq: !/^- /m.test(text),
    flowCollectionPadding: count(/\{ \w+:/g) >= count(/\{\w+:/g),
    singleQuote: count(/: '/g) >= count(/: "/g) || null,
  };
}

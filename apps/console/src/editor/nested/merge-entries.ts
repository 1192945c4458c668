import { isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { groupBy } from '../../group-by.js';
import { mergeOrders, mergeValues } from '../text/merge-values.js';
import { flatten, mapLists, ROOT_LIST, type Flat } from './flat-entries.js';

export interface MergedEntries {
  list: Json[];
  /** Tells where each of the merged entries was written, so that it can be copied with its comments. */
  sources: Map<Json, { isOurs: boolean; path: JsonPath; written: JsonObject }>;
}

/** Merges the `do` of two edits by entry: each entry's fields, the list that it is in, and the order of each list. */
export function mergeEntries(
  base: JsonObject,
  ours: JsonObject,
  theirs: JsonObject,
  clashes: string[][],
): MergedEntries | undefined {
  const before = flatten({ do: [], ...base });
  const [own, other] = [flatten(ours, before, 'ours'), flatten(theirs, before, 'theirs')];
  return before && own && other && new EntryMerge(before, own, other, clashes).result();
}

class EntryMerge {
  private readonly merged = new Map<string, { fields: JsonObject; list: string }>();

  constructor(
    private readonly base: Flat,
    private readonly ours: Flat,
    private readonly theirs: Flat,
    private readonly clashes: string[][],
  ) {}

  result(): MergedEntries {
    for (const key of new Set([...this.ours.entries.keys(), ...this.theirs.entries.keys()])) this.mergeEntry(key);
    for (let lost = this.lost(); lost.length > 0; lost = this.lost()) {
      for (const key of lost) this.clashes.push([this.nameOf(key)]);
      for (const key of lost) this.restore(key, lost);
    }
    const sources: MergedEntries['sources'] = new Map();
    const members = groupBy([...this.merged.keys()], (key) => this.merged.get(key)!.list);
    const build = (list: Json): Json[] =>
      this.orderOf(list as string, members.get(list as string) ?? []).map((key) => {
        const entry = mapLists(this.merged.get(key)!.fields, build);
        for (const arm of Array.isArray(entry.branch) ? entry.branch : []) if (isJsonObject(arm)) delete arm.name;
        const isOurs = this.ours.entries.has(key);
        const { path, entry: source } = (isOurs ? this.ours : this.theirs).entries.get(key)!.node;
        sources.set(entry, { isOurs, path, written: source.written });
        return entry;
      });
    return { list: build(ROOT_LIST), sources };
  }

  private mergeEntry(key: string): void {
    const [before, own, other] = [this.base, this.ours, this.theirs].map(({ entries }) => entries.get(key));
    const name = this.nameOf(key);
    const fields = mergeValues(before?.fields, own?.fields, other?.fields, this.clashes, [name]) as
      JsonObject | undefined;
    if (!fields) return;
    const list =
      own && other
        ? mergeValues(before?.list, own.list, other.list, this.clashes, [`the place of ${name}`])
        : (own ?? other)!.list;
    this.merged.set(key, { fields, list: list as string });
  }

  /** An entry is lost if the other side has removed its list, or if each side has moved one entry into the other. */
  private lost(): string[] {
    const lists = new Set([ROOT_LIST]);
    const members = groupBy([...this.merged.values()], ({ list }) => list);
    for (const list of lists)
      for (const { fields } of members.get(list) ?? []) for (const own of listsIn(fields)) lists.add(own);
    return [...this.merged].flatMap(([key, { list }]) => (lists.has(list) ? [] : key));
  }

  /** Puts an entry where we have it, with the entries round it as far as they are missing. */
  private restore(key: string, lost: string[]): void {
    const own = this.ours.entries.get(key);
    if (!own) return void this.merged.delete(key);
    this.merged.set(key, { fields: this.merged.get(key)?.fields ?? own.fields, list: own.list });
    const { owner } = this.ours.lists.get(own.list)!;
    if (owner === undefined) return;
    const holder = this.merged.get(owner);
    if (holder && !listsIn(holder.fields).includes(own.list)) holder.fields = this.ours.entries.get(owner)!.fields;
    if (!holder || lost.includes(owner)) this.restore(owner, lost);
  }

  /** Where both sides have added at one place, their entries come before ours. */
  private orderOf(list: string, members: string[]): string[] {
    const [before, own, other] = [this.base, this.ours, this.theirs].map(({ lists }) => {
      const items = lists.get(list)?.items ?? [];
      const standing = items.map((key) => [key, this.standIn(key, list)] as const);
      return [...new Set(standing.flatMap(([key, one]) => (one === key || (one && !items.includes(one)) ? one : [])))];
    }) as [string[], string[], string[]];
    const isShared = (key: string): boolean => before.includes(key) && own.includes(key) && other.includes(key);
    const agreed = mergeOrders(before.filter(isShared), own.filter(isShared), other.filter(isShared));
    if (!agreed) this.clashes.push([`the order of ${own.map((key) => this.nameOf(key)).join(', ')}`]);
    const order = [...new Set([...(agreed ?? []), ...own.filter(isShared)])];
    for (const side of [own, other, members]) {
      for (const [index, key] of side.entries())
        if (!order.includes(key)) order.splice(order.indexOf(side[index - 1]!) + 1, 0, key);
    }
    return order;
  }

  /** An entry that one side has wrapped is stood in for by its wrapper, which has taken its place in the list. */
  private standIn(key: string | undefined, list: string): string | undefined {
    const own = this.merged.get(key ?? '')?.list;
    if (own === undefined || own === list) return own && key;
    return this.standIn((this.ours.lists.get(own) ?? this.theirs.lists.get(own))?.owner, list);
  }

  private nameOf(key: string): string {
    return (this.ours.entries.get(key) ?? this.theirs.entries.get(key))!.node.id;
  }
}

function listsIn(fields: JsonObject): string[] {
  const lists: string[] = [];
  mapLists(fields, (list) => lists.push(list as string));
  return lists;
}

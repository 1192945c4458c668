import { isJsonObject, quote, setKey, type Json, type JsonObject } from '#libs/json';
import { below, listOf, type Report, type Spot } from '../diagnostic.js';
import { END } from '../plan.js';
import { NODES_MAX } from '../schema/documents.js';
import { NAME } from '../schema/fields.js';
import { shown } from '../schema/reader.js';
import { blocksOf, CASE_KEYS, fieldsOf, KIND_NAMES, KINDS, keysOf, type Kind } from './kinds.js';

/** An entry has its shape checked. The values of its fields are checked later, as those of a node. */
export interface Entry extends Spot {
  kind: Kind;
  value: Json;
  written: JsonObject;
  id: string | undefined;
  /** Without this condition the entry is skipped. */
  guard: Json | undefined;
  fields: JsonObject;
  /** This is the entry's `do` or `then`. */
  body: Entry[];
  otherwise: Entry[];
  on: [outcome: string, lane: Entry[]][];
  /** These are the cases of a branch, or the branches of a fork. */
  arms: { fields: JsonObject; entries: Entry[] }[];
}

/** Reads the entries of a nested flow. One that has no clear kind or value is reported, and left out. */
export class EntryReader {
  /** The flow's author gave these ids. */
  readonly ids = new Set<string>();
  #count = 0;

  constructor(
    private readonly report: Report,
    /** In a draft, an entry whose value is faulty is kept, with an empty value. */
    private readonly isDraft = false,
  ) {}

  list(written: Json | undefined, spot: Spot): Entry[] {
    if (Array.isArray(written)) {
      return written.flatMap((item, index) => this.#entry(item, { node: null, path: [...spot.path, index] }) ?? []);
    }
    const key = spot.path.at(-1)!;
    const subject = typeof key === 'number' ? `Branch ${key + 1} of "fork"` : quote(key);
    if (written === undefined) this.#refuse(spot, `${subject} is missing. Add it, with a list of entries.`);
    else {
      const fix =
        written === null ? 'Indent its entries under it, or write [] for none.' : 'Start each entry with "- ".';
      this.#refuse(spot, `${subject} must be a list of entries, but is ${shown(written)}. ${fix}`);
    }
    return [];
  }

  /** Gives a mapping without the keys that are not `known`, which are reported. `hint` may know why one is there. */
  known(
    written: JsonObject,
    known: Iterable<string>,
    spot: Spot,
    hint?: (key: string) => string | undefined,
  ): JsonObject {
    const keys = new Set(known);
    const kept: JsonObject = {};
    for (const [key, value] of Object.entries(written)) {
      const problem = keys.has(key) ? undefined : hint?.(key);
      if (keys.has(key)) setKey(kept, key, value);
      else if (problem !== undefined) this.#refuse(below(spot, key), problem);
      else {
        const guess = this.report.guess(key, keys);
        const fix = guess === undefined ? `Remove it, or use one of ${listOf(keys)}.` : `Did you mean "${guess}"?`;
        this.#refuse(below(spot, key), `Unknown key ${quote(key)}. ${fix}`);
        // Taking the guess avoids a second error, for the key that is missing.
        if (guess !== undefined && !Object.hasOwn(written, guess)) setKey(kept, guess, value);
      }
    }
    return kept;
  }

  id(written: Json | undefined, spot: Spot): string | undefined {
    if (written === undefined || written === null) return undefined;
    if (typeof written !== 'string' || !NAME.test(written)) {
      return this.#refuse(
        spot,
        `"id" must be letters, digits and "_", and not start with a digit, but is ${shown(written)}.`,
      );
    }
    if (written === END) return this.#refuse(spot, `${END} is a reserved word. Choose another id.`);
    if (!this.ids.has(written)) return (this.ids.add(written), written);
    const message = `An earlier entry also has the id ${quote(written)}. Rename one.`;
    this.report.error('duplicate_id', { ...spot, node: written }, message);
    return undefined;
  }

  #entry(written: Json, place: Spot): Entry | undefined {
    if (this.report.isFull || this.#count > NODES_MAX) return undefined;
    if (++this.#count > NODES_MAX) return this.#refuse(place, TOO_MANY_NODES);
    if (!isJsonObject(written)) {
      const fix = typeof written === 'string' && /^\w+:\S/.test(written) ? ' Put a space after the colon.' : '';
      return this.#refuse(
        place,
        `An entry must be a mapping, such as "step: NAME", but this is ${shown(written)}.${fix}`,
      );
    }
    const id = this.id(written.id, below(place, 'id'));
    const spot = { ...place, node: id ?? null };
    const kind = this.#kindOf(written, spot);
    if (kind === undefined) return undefined;

    const given = this.known(written, keysOf(kind), spot, (key) => strayKey(key, kind, written));
    if (kind !== 'if' && given.if === null)
      this.#refuse(below(spot, 'if'), '"if" must be given a value, but is empty.');
    const value = given[kind]!;
    const has = (key: 'do' | 'then'): boolean => blocksOf(kind).includes(key);
    const entry: Entry = {
      ...spot,
      kind,
      value,
      written,
      id,
      guard: kind === 'if' ? undefined : (given.if ?? undefined),
      fields: Object.fromEntries(
        fieldsOf(kind).flatMap((key) => (key !== 'id' && key in given ? [[key, given[key]!]] : [])),
      ),
      body: has('do')
        ? this.#body(given.do, below(spot, 'do'))
        : has('then')
          ? this.list(given.then, below(spot, 'then'))
          : [],
      arms:
        kind === 'branch'
          ? this.#cases(value, below(spot, kind))
          : kind === 'fork'
            ? this.#branches(value, below(spot, kind))
            : [],
      otherwise: given.else === undefined ? [] : this.list(given.else, below(spot, 'else')),
      on: given.on === undefined ? [] : this.#lanes(given.on, kind, below(spot, 'on')),
    };
    const requirement = requirementOf(kind, value);
    if (requirement === undefined) return entry;
    this.#refuse(below(spot, kind), `"${kind}" must be ${requirement}, but is ${shown(value)}.`);
    return this.isDraft ? { ...entry, value: kind === 'set' ? {} : '' } : undefined;
  }

  #kindOf(written: JsonObject, spot: Spot): Kind | undefined {
    const keys = Object.keys(written);
    const [first, second] = keys.filter((key): key is Kind => key !== 'if' && KIND_NAMES.includes(key as Kind));
    if (second !== undefined) {
      const problem = `An entry has one kind, but this has "${first}" and "${second}".`;
      return this.#refuse(
        below(spot, second),
        `${problem} Start a new entry with "- ", or indent a field under the key that it belongs to.`,
      );
    }
    if (first !== undefined) return first;
    if ('if' in written && ('then' in written || 'else' in written)) return 'if';
    if ('type' in written) {
      return this.#refuse(
        below(spot, 'type'),
        'An entry has no "type". Name its kind by a key, as in "step: HANDLER".',
      );
    }
    for (const key of keys.filter((other) => !KIND_NAMES.some((kind) => keysOf(kind).has(other)))) {
      const guess = this.report.guess(key, KIND_NAMES);
      if (guess !== undefined)
        return this.#refuse(below(spot, key), `Unknown key ${quote(key)}. Did you mean "${guess}"?`);
    }
    if ('if' in written) return 'if';
    return this.#refuse(
      spot,
      `This entry has no kind. If it goes on from the entry above, remove its "- ". Or add one of ${listOf(KIND_NAMES)}.`,
    );
  }

  #body(written: Json | undefined, spot: Spot): Entry[] {
    const isEmpty = Array.isArray(written) && written.length === 0;
    const key = spot.path.at(-1);
    const subject = typeof key === 'string' ? `"${key}"` : 'This branch';
    if (isEmpty) this.report.error('empty_body', spot, `${subject} is empty. Add at least one entry to it.`);
    return this.list(written, spot);
  }

  #branches(written: Json, spot: Spot): Entry['arms'] {
    return (Array.isArray(written) ? written : []).map((branch, index) => ({
      fields: {},
      entries: this.#body(branch, below(spot, index)),
    }));
  }

  #cases(written: Json, spot: Spot): Entry['arms'] {
    return (Array.isArray(written) ? written : []).map((item, index) => {
      const place = below(spot, index);
      if (!isJsonObject(item)) {
        this.#refuse(place, `A case must be a mapping with "when" and "then", but is ${shown(item)}.`);
        return { fields: { when: true }, entries: [] };
      }
      const { then, ...fields } = this.known(item, CASE_KEYS, place, (key) =>
        key === 'else' ? '"else" is no case. Put it beside "branch", with the same indentation.' : undefined,
      );
      return { fields, entries: this.list(then, below(place, 'then')) };
    });
  }

  #lanes(written: Json, kind: Kind, spot: Spot): Entry['on'] {
    if (!isJsonObject(written)) {
      this.#refuse(spot, `"on" must be a mapping from outcomes to lists of entries, but is ${shown(written)}.`);
      return [];
    }
    return Object.entries(written).flatMap(([outcome, lane]): Entry['on'] => {
      const isTaken = blocksOf(kind).includes('do')
        ? outcome === 'iterate'
        : blocksOf(kind).includes('else') && outcome !== 'error';
      if (!isTaken) return [[outcome, this.list(lane, below(spot, outcome))]];
      const fix =
        outcome === 'iterate' ? 'Put its entries under "do".' : 'It takes only "error". Use "then" or "else".';
      this.#refuse(below(spot, outcome), `Here "on" cannot take ${quote(outcome)}. ${fix}`);
      return [];
    });
  }

  #refuse(spot: Spot, message: string): undefined {
    this.report.error('schema', spot, message);
  }
}

export const TOO_MANY_NODES = `A flow may have at most ${NODES_MAX} nodes. An entry is one, and a loop, a fork or an "if" beside another kind adds one. Use subflows.`;

/** Says what a kind's value must be, if it is not that. Only what the forms need is checked here. */
function requirementOf(kind: Kind, value: Json): string | undefined {
  const isList = Array.isArray(value) && value.length > 0;
  switch (kind) {
    case 'step':
      return typeof value === 'string' && value !== '' ? undefined : "a handler's name";
    case 'set':
      return isJsonObject(value) ? undefined : 'a mapping from variables to expressions';
    case 'for_each':
      return typeof value === 'string' || Array.isArray(value) ? undefined : 'a list, or an expression for one';
    case 'branch':
      return isList ? undefined : 'a list of cases, each with "when" and "then"';
    case 'fork':
      return isList ? undefined : 'a list of branches, each a list of entries';
    case 'approval':
    case 'end':
      return undefined;
    default:
      return value === null ? 'given a value' : undefined;
  }
}

/** Explains a key that is no misspelling. */
function strayKey(key: string, kind: Kind, written: JsonObject): string | undefined {
  if (key === KINDS[kind].field) return `Here "${kind}" holds the ${key}. Remove "${key}".`;
  if (key === 'true')
    return 'Unknown key "true". A tool for YAML 1.1 has probably rewritten "on". Write it as "on", in quotes.';
  const others = KIND_NAMES.filter((other) => keysOf(other).has(key));
  if (others.length === 0) return undefined;
  const fix =
    kind !== 'if' && 'if' in written && (key === 'then' || key === 'else')
      ? ` Beside "${kind}", an "if" only skips the entry.`
      : ' Check its indentation, or remove it.';
  return `"${key}" goes with ${listOf(others)}, and not with ${kind}.${fix}`;
}

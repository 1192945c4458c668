import { MASK } from '#libs/engine';
import { isMaskedUnder, mask } from '#libs/handlers';
import { getKey, isContainer, sameJson, type Json, type JsonObject } from '#libs/json';

export interface Difference {
  path: string;
  /** Each side is JSON, cut to the part round the difference. It is null if that side has no such value. */
  left: string | null;
  right: string | null;
}

export interface Sight {
  /** Whether the caller may learn if two masked values are equal. Enough such answers would spell a value out. */
  comparesMasked: boolean;
  /** Whether a run holds text in which a secret was masked. What stood there was never stored. */
  holdsSecrets: boolean;
}

const DIFFERENCES_MAX = 20;
const EXCERPT_LENGTH = 120;
/** An excerpt of a long text begins this far ahead of the first difference. */
const LEAD = 24;
const HALF_CHARACTER = /^[\udc00-\udfff]|[\ud800-\udbff]$/g;

/** Gathers the innermost places at which two values differ. */
export class Differences {
  readonly found: Difference[] = [];
  /** So many more were found than are listed. */
  more = 0;
  /** Nothing is known of the masked values at these paths. */
  readonly uncompared = new Set<string>();

  constructor(private readonly sight: Sight) {}

  /** Without `masks`, the values are shown whatever their keys are. */
  add(path: string, left: Json | undefined, right: Json | undefined, masks = true): void {
    if (!isContainer(left) || !isContainer(right) || Array.isArray(left) !== Array.isArray(right)) {
      if (left !== right) this.#note(path, () => excerptsOf(left, right, masks));
      else if (this.sight.holdsSecrets && typeof left === 'string' && left.includes(MASK)) this.#passOver(path);
    } else if (Array.isArray(left)) {
      const other = right as Json[];
      for (let index = 0; index < Math.max(left.length, other.length); index++)
        this.add(`${path}[${index}]`, left[index], other[index], masks);
    } else {
      for (const key of Object.keys({ ...left, ...right }))
        this.#addUnder(key, `${path}.${key}`, getKey(left, key), getKey(right as JsonObject, key), masks);
    }
  }

  #addUnder(key: string, path: string, left: Json | undefined, right: Json | undefined, masks: boolean): void {
    const sides = [left, right];
    const hidden = sides.map((value) => masks && value !== undefined && isMaskedUnder(key, value));
    if (!hidden.includes(true)) return this.add(path, left, right, masks);
    if (!hidden.includes(false) && !this.sight.comparesMasked) return this.#passOver(path);
    if (sameJson(left, right)) return this.add(path, left, right, false);
    const [ours, theirs] = sides.map((value, side) => (hidden[side] ? MASK : value));
    this.#note(path, () => excerptsOf(ours, theirs, true));
  }

  #note(path: string, excerpts: () => (string | null)[]): void {
    if (this.found.length === DIFFERENCES_MAX) return void (this.more += 1);
    const [left, right] = excerpts();
    this.found.push({ path, left: left!, right: right! });
  }

  #passOver(path: string): void {
    if (this.uncompared.size < DIFFERENCES_MAX) this.uncompared.add(path.replace(/\[\d+\]/g, '[]'));
  }
}

function excerptsOf(left: Json | undefined, right: Json | undefined, masks: boolean): (string | null)[] {
  const texts = [left, right].map((value) =>
    value === undefined ? null : JSON.stringify(masks ? mask(value) : value),
  );
  const [ours, theirs] = texts;
  let same = 0;
  while (ours && theirs && same < ours.length && ours[same] === theirs[same]) same += 1;
  const from = same < EXCERPT_LENGTH / 2 ? 0 : same - LEAD;
  const to = from + EXCERPT_LENGTH;
  return texts.map(
    (text) =>
      text && `${from > 0 ? '…' : ''}${text.slice(from, to).replace(HALF_CHARACTER, '')}${text.length > to ? '…' : ''}`,
  );
}

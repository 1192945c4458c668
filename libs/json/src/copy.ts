import { BigInteger } from './big-integer.js';
import { DEPTH_MAX, MIB, TOO_MANY_DIGITS, WEIGHT_MAX } from './limits.js';
import { jsonBytes } from './measure.js';
import { setKey, type Json, type JsonObject, type JsonPath } from './values.js';
import { VALUE_WEIGHT } from './weight.js';
import { quote } from './wording.js';

/** One unit of weight is at most this many bytes of JSON: a control character is written like `\u001b`. */
const BYTES_PER_WEIGHT_MAX = 6;

export interface CopyRules {
  /** Gives what to copy in place of an object, such as the text of a date. It is called once for each object. */
  convert?: (object: object) => unknown;
  /** With this, `undefined` becomes null where it cannot be left out. By default it is refused there. */
  undefinedIsNull?: boolean;
  /** This limits the exact size of the copy as JSON. The limit on weight applies too. */
  bytesMax?: number;
}

/** Says why a value cannot be copied. `what` names a value of the wrong type, as in `NaN`, `undefined` or `Map`. */
export class NotJson extends Error {
  constructor(
    readonly reason: 'primitive' | 'object' | 'digits' | 'circular' | 'depth' | 'size',
    readonly what = '',
  ) {
    super(reason);
  }
}

/** Makes one JSON copy of a caller's value. The copy shares nothing with it, and omits keys that hold `undefined`. */
export class Copier {
  /** After a throw, this is the path to the part that caused it. */
  readonly path: JsonPath = [];
  private readonly ancestors: object[] = [];
  private readonly bytesMax: number;
  // The weight is counted on the way, so that a huge value is refused before it has been copied.
  private values = 1;
  private characters = 0;

  constructor(private readonly rules: CopyRules = {}) {
    this.bytesMax = rules.bytesMax ?? Infinity;
  }

  /** @throws NotJson, or whatever a getter or `convert` throws. */
  copy(value: unknown): Json {
    const copy = this.required(this.part(value));
    const mayBeOver = this.weight * BYTES_PER_WEIGHT_MAX > this.bytesMax;
    if (mayBeOver && jsonBytes(copy) > this.bytesMax) throw new NotJson('size');
    return copy;
  }

  private get weight(): number {
    return this.values * VALUE_WEIGHT + this.characters;
  }

  private count(values: number, characters: number): void {
    this.values += values;
    this.characters += characters;
    if (this.weight > WEIGHT_MAX || this.characters > this.bytesMax) throw new NotJson('size');
  }

  private required(copy: Json | undefined): Json {
    if (copy === undefined && !this.rules.undefinedIsNull) throw new NotJson('primitive', 'undefined');
    return copy ?? null;
  }

  private part(given: unknown): Json | undefined {
    if (typeof given !== 'object' || given === null) return this.primitive(given);
    if (given instanceof BigInteger) return this.integer(given);
    const value = this.rules.convert ? this.rules.convert(given) : given;
    if (typeof value !== 'object' || value === null) return this.primitive(value);
    if (value !== given && value instanceof BigInteger) return this.integer(value);

    if (this.ancestors.includes(given)) throw new NotJson('circular');
    if (this.ancestors.push(given) > DEPTH_MAX) throw new NotJson('depth');
    const copy = Array.isArray(value) ? this.list(value) : this.mapping(value);
    this.ancestors.pop();
    return copy;
  }

  private primitive(value: unknown): Json | undefined {
    if (typeof value === 'string') {
      this.count(0, value.length);
      return value;
    }
    if (typeof value === 'number') {
      if (!Number.isFinite(value)) throw new NotJson('primitive', String(value));
      // Storage turns -0 into 0, so the copy does too.
      return value === 0 ? 0 : value;
    }
    if (typeof value === 'boolean' || value === null || value === undefined) return value;
    if (typeof value !== 'bigint') throw new NotJson('primitive', `a ${typeof value}`);
    if (!BigInteger.fits(value)) throw new NotJson('digits');
    return this.integer(BigInteger.of(value));
  }

  private integer(value: number | BigInteger): Json {
    if (typeof value !== 'number') this.count(0, value.digits.length);
    return value;
  }

  private list(list: unknown[]): Json[] {
    const { length } = list;
    this.count(length, 0);
    const copy: Json[] = [];
    try {
      while (copy.length < length) copy.push(this.required(this.part(list[copy.length])));
    } catch (error) {
      this.path.unshift(copy.length);
      throw error;
    }
    return copy;
  }

  private mapping(mapping: object): JsonObject {
    if (Object.getPrototypeOf(mapping) !== Object.prototype) {
      const type = Object.prototype.toString.call(mapping).slice('[object '.length, -1);
      if (type !== 'Object') throw new NotJson('object', type);
    }
    const copy: JsonObject = {};
    // This loop allocates no list of keys, and V8 reads each value by its place.
    for (const key in mapping) {
      if (!Object.prototype.hasOwnProperty.call(mapping, key)) continue;
      try {
        const item = this.part((mapping as Record<string, unknown>)[key]);
        // A key that is left out counts as a value too, which bounds the time that a copy can take.
        this.count(1, item === undefined ? 0 : key.length);
        if (item !== undefined) setKey(copy, key, item);
      } catch (error) {
        this.path.unshift(key);
        throw error;
      }
    }
    return copy;
  }
}

/** Copies a value that must already be JSON data, such as a flow or a run's inputs, or says why it is not. */
export function copyJson(given: unknown): { value: Json } | { problem: string } {
  const copier = new Copier();
  try {
    return { value: copier.copy(given) };
  } catch (error) {
    if (error instanceof NotJson) return { problem: problemOf(error, copier.path) };
    throw error;
  }
}

function problemOf({ reason, what }: NotJson, path: JsonPath): string {
  const subject = path.length === 0 ? 'The value' : quote(path.join('.'));
  switch (reason) {
    case 'primitive':
    case 'object': {
      const found = reason === 'object' ? `a ${what}` : what;
      return `${subject} is ${found}, which JSON cannot hold. Use text, numbers, booleans, lists and mappings.`;
    }
    case 'digits':
      return `${subject} is too large: ${TOO_MANY_DIGITS}.`;
    case 'circular':
    case 'depth':
      return `The value holds itself, or is nested more than ${DEPTH_MAX} deep. Flatten it.`;
    case 'size':
      return `The value is over ${WEIGHT_MAX / MIB} MiB. Split it.`;
  }
}

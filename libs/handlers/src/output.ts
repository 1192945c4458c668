import { types } from 'node:util';
import { formatPath } from '#libs/expression';
import { BigInteger, DEPTH_MAX, jsonBytes, setKey, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { toBinary } from './binary.js';
import { Report } from './report.js';

const OUTPUT_BYTES_MAX = 8 * 1024 * 1024;
/** The most bytes of JSON that one counted character can stand for: a number counts as one. */
const EXPANSION_MAX = 25;
const TOO_LARGE = 'it goes over the size limit of 8 MiB';
const DEEP_PATH_SHOWN = 8;

/** A JSON copy of what a handler gave. Throws an error that names the part which cannot be stored. */
export function toOutput(value: unknown): Json {
  const copier = new Copier();
  try {
    const output = copier.copy(value) ?? null;
    const mayBeOver = copier.size * EXPANSION_MAX > OUTPUT_BYTES_MAX;
    if (mayBeOver && jsonBytes(output) > OUTPUT_BYTES_MAX) throw new Error(TOO_LARGE);
    return output;
  } catch (cause) {
    throw new Error(`The handler's result cannot be stored as JSON, at ${formatPath(['result', ...copier.path])}`, {
      cause,
    });
  }
}

class Copier {
  /** Never more than the bytes of JSON so far, and counted as it goes, so that a vast value is refused early. */
  size = 0;
  /** After a throw, where it happened. */
  readonly path: JsonPath = [];
  private readonly ancestors: object[] = [];

  copy(value: unknown, converted = false): Json | undefined {
    this.count(typeof value === 'string' ? value.length + 1 : 1);
    switch (typeof value) {
      case 'string':
      case 'boolean':
      case 'undefined':
        return value;
      case 'number':
        if (!Number.isFinite(value)) throw new Error(`it is ${value}`);
        return value === 0 ? 0 : value;
      case 'bigint':
        return this.copyInteger(BigInteger.of(value));
      case 'object':
        return value === null ? null : this.copyObject(value, converted);
      default:
        throw new Error(`it is a ${typeof value}`);
    }
  }

  private copyObject(value: object, converted: boolean): Json | undefined {
    if (ArrayBuffer.isView(value) && types.isUint8Array(value)) return this.copyBytes(value);
    if (value instanceof BigInteger) return this.copyInteger(value);
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON === 'function' && !converted) return this.copy(toJSON.call(value), true);
    if (Array.isArray(value)) return this.copyList(value);
    if (Object.getPrototypeOf(value) === Object.prototype) return this.copyMapping(value, Object.keys(value));

    if (Report.is(value)) throw new Error('what ctx.fail or ctx.outcome gives must be the whole result');
    if (types.isAnyArrayBuffer(value)) return this.copyBytes(new Uint8Array(value));
    if (types.isBoxedPrimitive(value)) return this.copy(value.valueOf());
    if (types.isNativeError(value)) return this.copyMapping(value, ['name', 'message', ...Object.keys(value)]);
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind !== 'Object') throw new Error(`it is of the type ${kind}`);
    return this.copyMapping(value, Object.keys(value));
  }

  private copyInteger(integer: number | BigInteger): Json {
    this.count(String(integer).length - 1);
    return integer;
  }

  private copyBytes(bytes: Uint8Array): Json {
    this.count(bytes.length);
    return toBinary(bytes);
  }

  private copyList(list: unknown[]): Json {
    const { length } = list;
    this.count(length);
    this.enter(list);
    const copy: Json[] = [];
    for (let index = 0; index < length; index++) {
      this.path.push(index);
      copy.push(this.copy(list[index]) ?? null);
      this.path.pop();
    }
    this.ancestors.pop();
    return copy;
  }

  private copyMapping(mapping: object, keys: string[]): Json {
    this.enter(mapping);
    const copy: JsonObject = {};
    for (const key of keys) {
      this.path.push(key);
      const item = this.copy((mapping as Record<string, unknown>)[key]);
      this.path.pop();
      if (item === undefined) continue;
      this.count(key.length + 3);
      setKey(copy, key, item);
    }
    this.ancestors.pop();
    return copy;
  }

  private enter(container: object): void {
    if (this.ancestors.includes(container)) throw new Error('it is circular, referring to a value that holds it');
    if (this.ancestors.push(container) <= DEPTH_MAX) return;
    this.path.length = DEEP_PATH_SHOWN;
    throw new Error(`it nests more than ${DEPTH_MAX} levels deep`);
  }

  private count(characters: number): void {
    this.size += characters;
    if (this.size > OUTPUT_BYTES_MAX) throw new Error(TOO_LARGE);
  }
}

import { types } from 'node:util';
import { formatPath } from '#libs/expression';
import {
  Copier,
  DEPTH_MAX,
  measure,
  MIB,
  NotJson,
  RESULT_BYTES_MAX,
  TOO_MANY_DIGITS,
  type CopyRules,
  type Json,
} from '#libs/json';
import { toBinary, type Binary } from './binary.js';
import { describeThrown } from './messages.js';
import { Report } from './report.js';

const DEEP_PATH_SHOWN = 8;
const PROGRESS_BYTES_MAX = 64 * 1024;

const RULES: CopyRules = { convert, undefinedIsNull: true, bytesMax: RESULT_BYTES_MAX };

const REASONS: Record<NotJson['reason'], (what: string) => string> = {
  primitive: (what) => `it is ${what}`,
  object: (what) => `it is of the type ${what}`,
  digits: () => TOO_MANY_DIGITS,
  circular: () => 'it is circular, referring to a value that holds it',
  depth: () => `it nests more than ${DEPTH_MAX} levels deep`,
  size: () => `it goes over the size limit of ${RESULT_BYTES_MAX / MIB} MiB`,
};

/** Copies a handler's result, or what it reports, as JSON. Throws an error that names the part which cannot be stored. */
export function toOutput(value: unknown, what = 'result'): Json {
  const copier = new Copier(RULES);
  try {
    return copier.copy(value);
  } catch (cause) {
    // A getter may have thrown a proxy, whose own code `instanceof` would run.
    const refusal = types.isNativeError(cause) && cause instanceof NotJson ? cause : undefined;
    if (refusal) refusal.message = REASONS[refusal.reason](refusal.what);
    const path = refusal?.reason === 'depth' ? copier.path.slice(0, DEEP_PATH_SHOWN) : copier.path;
    throw new Error(`The handler's ${what} cannot be stored as JSON, at ${formatPath([what, ...path])}`, { cause });
  }
}

export function toProgress(data: unknown): Json {
  const copy = toOutput(data, 'progress');
  if (measure(copy) > PROGRESS_BYTES_MAX) throw new RangeError('ctx.progress takes at most 64 KiB at a time.');
  return copy;
}

/** A line that cannot be stored says why, and fails no step. */
export function toLogged(value: unknown): Json {
  try {
    return toOutput(value, 'log');
  } catch (error) {
    return describeThrown(error);
  }
}

function convert(object: object): unknown {
  const { toJSON } = object as { toJSON?: unknown };
  // A Buffer's own toJSON would give a list of numbers.
  if (typeof toJSON !== 'function' || types.isUint8Array(object)) return convertBuiltIn(object);
  const value: unknown = toJSON.call(object);
  return typeof value === 'object' && value !== null ? convertBuiltIn(value) : value;
}

/** Turns bytes, boxed primitives and errors into data. */
function convertBuiltIn(object: object): unknown {
  if (Array.isArray(object) || Object.getPrototypeOf(object) === Object.prototype) return object;
  if (Report.is(object)) throw new Error('what ctx.fail or ctx.outcome gives must be the whole result');
  if (types.isUint8Array(object)) return convertBytes(object);
  if (types.isAnyArrayBuffer(object)) return convertBytes(new Uint8Array(object));
  if (types.isBoxedPrimitive(object)) return object.valueOf();
  return types.isNativeError(object) ? { name: object.name, message: object.message, ...(object as object) } : object;
}

function convertBytes(bytes: Uint8Array): Binary {
  if (bytes.length > RESULT_BYTES_MAX) throw new NotJson('size');
  return toBinary(bytes);
}

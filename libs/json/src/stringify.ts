import { BigInteger } from './big-integer.js';
import { DEPTH_MAX } from './limits.js';

/** The limit leaves room for the records that hold a value of the greatest depth. */
const WALKED_DEPTH_MAX = 2 * DEPTH_MAX;

interface Style {
  indent: string;
  /** The suffix follows a big integer's digits. */
  suffix: string;
}

/** Works like `JSON.stringify`, but writes a big integer or a `bigint` as a number. */
export function stringifyJson(value: unknown, indent = 0): string {
  return holdsBigInteger(value)
    ? write(value, { indent: ' '.repeat(indent), suffix: '' })!
    : JSON.stringify(value, null, indent);
}

/**
 * Gives a text that identifies a value. It is the value's JSON, except that a big integer differs from text and
 * doubles.
 */
export function identityText(value: unknown): string {
  return holdsBigInteger(value) ? write(value, { indent: '', suffix: 'n' })! : JSON.stringify(value);
}

/**
 * Looks for a big integer or a `bigint` at any depth.
 * @throws TypeError for a cycle, as `JSON.stringify` does.
 */
function holdsBigInteger(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (value instanceof BigInteger) return true;
  if (!Array.isArray(value)) {
    if (writesItself(value)) return false;
    checkDepth(depth);
    for (const key in value) if (holdsBigInteger((value as Record<string, unknown>)[key], depth + 1)) return true;
    return false;
  }
  checkDepth(depth);
  return value.some((item) => holdsBigInteger(item, depth + 1));
}

function write(value: unknown, style: Style, margin = '\n', depth = 0): string | undefined {
  const { indent, suffix } = style;
  if (value instanceof BigInteger || typeof value === 'bigint') return String(value) + suffix;
  if (typeof value !== 'object' || value === null || writesItself(value)) return JSON.stringify(value);
  checkDepth(depth);
  const inner = margin + indent;
  const isList = Array.isArray(value);
  const items = isList
    ? Array.from(value, (item) => write(item, style, inner, depth + 1) ?? 'null')
    : Object.entries(value).flatMap(([key, item]) => {
        const text = write(item, style, inner, depth + 1);
        return text === undefined ? [] : `${JSON.stringify(key)}:${indent && ' '}${text}`;
      });
  const body = indent && items.length > 0 ? inner + items.join(`,${inner}`) + margin : items.join(',');
  return isList ? `[${body}]` : `{${body}}`;
}

function writesItself(value: object): boolean {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}

function checkDepth(depth: number): void {
  if (depth > WALKED_DEPTH_MAX) throw new TypeError('The value is circular, or is nested too deeply.');
}

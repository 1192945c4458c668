import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import type { ArithmeticOperator } from '../syntax/ast.js';
import { noteRepeats, reserveItems, spendOnText } from './evaluation.js';
import { floorOf, fromBigInt, isWhole, powerOf, quotientOf, remainderOf, toBigInt } from './integers.js';
import { percentFormat } from './percent-format.js';
import { repeatText, reserveText } from './text.js';
import { asInteger, asNumber, describeType, finite, isNumeric } from './conversions.js';

type Operation = (a: Json, b: Json) => Json;

/** `exact` takes over for whole numbers when one of them, or the result, is past 2^53. */
function numeric(
  operator: string,
  compute: (a: number, b: number) => number,
  exact: (a: bigint, b: bigint) => bigint | number,
): Operation {
  return (a, b) => {
    if (typeof a === 'number' && typeof b === 'number') {
      const result = compute(a, b);
      if (Math.abs(result) <= Number.MAX_SAFE_INTEGER) return result + 0;
    }
    if (isWhole(a) && isWhole(b)) {
      const result = exact(toBigInt(a), toBigInt(b));
      return typeof result === 'bigint' ? fromBigInt(result) : finite(result);
    }
    if (isNumeric(a) && isNumeric(b)) return finite(compute(asNumber(a), asNumber(b)));
    const hint = operator === '+' && (typeof a === 'string' || typeof b === 'string') ? '; ~ joins text' : '';
    throw new Fault(`cannot use ${operator} on ${describeType(a)} and ${describeType(b)}${hint}`);
  };
}

function divisor<T extends number | bigint>(value: T): T {
  if (value === 0 || value === 0n) throw new Fault('division by zero');
  return value;
}

/** The remainder has the divisor's sign, as in Python. */
export function modulo(a: number, b: number): number {
  const remainder = a % divisor(b);
  return remainder !== 0 && remainder < 0 !== b < 0 ? remainder + b : remainder;
}

/** Uses the remainder, since `a / b` may round up to a whole number: `1 // 0.1` is 9. */
function floorDivide(a: number, b: number): number {
  const remainder = a % divisor(b);
  return Math.round((a - remainder) / b) - (remainder !== 0 && remainder < 0 !== b < 0 ? 1 : 0);
}

/**
 * Computes whole powers exactly. JavaScript's `**` can be wrong in the last digit, and differs between Node versions.
 */
export function power(base: number, exponent: number): number {
  if (exponent < 0) divisor(base);
  const rough = base ** exponent;
  if (!Number.isInteger(base) || !Number.isInteger(exponent) || Math.abs(base) < 2) return rough;
  if (rough === 0 || !Number.isFinite(rough)) return rough;
  const exact = BigInt(base) ** BigInt(Math.abs(exponent));
  return exponent >= 0 ? Number(exact) : Number(`${10n ** 400n / exact}e-400`);
}

const addNumbers = numeric(
  '+',
  (a, b) => a + b,
  (a, b) => a + b,
);
const multiplyNumbers = numeric(
  '*',
  (a, b) => a * b,
  (a, b) => a * b,
);
export const moduloNumbers = numeric('%', modulo, (a, b) => remainderOf(a, divisor(b)));

export function add(a: Json, b: Json): Json {
  if (typeof a === 'string' && typeof b === 'string') {
    reserveText(a.length + b.length);
    return a + b;
  }
  if (!Array.isArray(a) || !Array.isArray(b)) return addNumbers(a, b);
  reserveItems(a.length + b.length);
  spendOnText(a.length + b.length);
  return a.concat(b);
}

function multiply(a: Json, b: Json): Json {
  const [subject, count] = isNumeric(a) ? [b, a] : [a, b];
  if (!isNumeric(count)) return multiplyNumbers(a, b);
  if (typeof subject === 'string') return repeatText(subject, asInteger(count));
  return Array.isArray(subject) ? repeatList(subject, asInteger(count)) : multiplyNumbers(a, b);
}

export function repeatList(items: Json[], count: number): Json[] {
  const length = items.length * Math.max(0, count);
  reserveItems(length);
  noteRepeats();
  const repeated = new Array<Json>(length);
  for (let index = 0; index < length; index++) repeated[index] = items[index % items.length]!;
  return repeated;
}

export const ARITHMETIC: Record<ArithmeticOperator, Operation> = {
  '+': add,
  '-': numeric(
    '-',
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '*': multiply,
  '/': numeric(
    '/',
    (a, b) => a / divisor(b),
    (a, b) => quotientOf(a, divisor(b)),
  ),
  '//': numeric('//', floorDivide, (a, b) => floorOf(a, divisor(b))),
  '%': (a, b) => (typeof a === 'string' ? percentFormat(a, b, false) : moduloNumbers(a, b)),
  '**': numeric('**', power, (a, b) => (b < 0n ? power(finite(Number(a)), finite(Number(b))) : powerOf(a, b))),
};

/** Evaluates `%` with a tuple literal on its right, whose items are always separate arguments. */
export function moduloTuple(a: Json, b: Json): Json {
  return typeof a === 'string' ? percentFormat(a, b, true) : moduloNumbers(a, b);
}

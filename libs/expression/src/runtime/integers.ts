import { BigInteger, DIGITS_MAX, TOO_MANY_DIGITS, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { reserve, spendOnText, spend } from './evaluation.js';

/** Arithmetic keeps these numbers exact. A double past 2^53, such as `1e20`, is excluded: it may be rounded already. */
export type Whole = number | boolean | BigInteger;

const INTEGER_TEXT = /^[+-]?\d+$/;
/** A quotient gets more bits than a double holds, so that it is rounded only once. */
const QUOTIENT_BITS = 64;

export function isWhole(value: Json): value is Whole {
  return Number.isSafeInteger(value) || typeof value === 'boolean' || value instanceof BigInteger;
}

/** Gives the exact digits of a number past 2^53, whether it is a big integer or a double. */
export function bigDigitsOf(value: Json): string | undefined {
  if (value instanceof BigInteger) return value.digits;
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER ? String(BigInt(value)) : undefined;
}

export function toBigInt(value: Whole): bigint {
  if (!(value instanceof BigInteger)) return BigInt(value);
  countConversion(value);
  return BigInt(value.digits);
}

export function fromBigInt(value: bigint): number | BigInteger {
  if (!BigInteger.fits(value)) throw new Fault(TOO_MANY_DIGITS);
  const number = BigInteger.of(value);
  if (typeof number === 'number') return number;
  countConversion(number);
  reserve(number.digits.length);
  return number;
}

function countConversion({ digits: { length } }: BigInteger): void {
  spend(length / 8 + (length * length) / 10_000);
}

export function magnitudeOf(value: bigint): bigint {
  return value < 0n ? -value : value;
}

/** The remainder has the divisor's sign, as in Python. */
export function remainderOf(a: bigint, b: bigint): bigint {
  const remainder = a % b;
  return remainder !== 0n && remainder < 0n !== b < 0n ? remainder + b : remainder;
}

export function floorOf(a: bigint, b: bigint): bigint {
  return (a - remainderOf(a, b)) / b;
}

/** Rounds `a / b` to the nearest whole number. A tie goes to the even one, as in Python. `b` must be positive. */
export function nearestOf(a: bigint, b: bigint): bigint {
  const floor = floorOf(a, b);
  const excess = 2n * (a - floor * b) - b;
  return excess > 0n || (excess === 0n && floor % 2n !== 0n) ? floor + 1n : floor;
}

/** Gives the double nearest to `a / b`. Dividing their doubles would round three times. */
export function quotientOf(a: bigint, b: bigint): number {
  const [top, bottom] = [magnitudeOf(a), magnitudeOf(b)];
  const shift = QUOTIENT_BITS + bottom.toString(2).length - top.toString(2).length;
  const [dividend, divisor] = shift > 0 ? [top << BigInt(shift), bottom] : [top, bottom << BigInt(-shift)];
  // The last bit says that there was a remainder, which breaks what would look like a tie.
  const scaled = Number((dividend / divisor) | BigInt(dividend % divisor !== 0n));
  // The scaling takes two steps, since the whole power of two may be out of range where the result is not.
  const half = Math.trunc(shift / 2);
  return (a < 0n !== b < 0n ? -scaled : scaled) * 2 ** -half * 2 ** (half - shift);
}

/** The size is checked first, since computing a huge power cannot be interrupted. */
export function powerOf(base: bigint, exponent: bigint): bigint {
  const magnitude = magnitudeOf(base);
  if (magnitude < 2n) return exponent === 0n ? 1n : exponent % 2n === 0n ? magnitude : base;
  if (Number(exponent) * (magnitude.toString(2).length - 1) * Math.log10(2) > DIGITS_MAX) {
    throw new Fault(TOO_MANY_DIGITS);
  }
  return base ** exponent;
}

/** Gives a negative number if `a` is less, and undefined if `b` is neither a number nor digits as text. */
export function compareBig(a: BigInteger, b: Json): number | undefined {
  if (typeof b === 'number' || typeof b === 'boolean') {
    if (Math.abs(Number(b)) <= Number.MAX_SAFE_INTEGER) return a.digits.startsWith('-') ? -1 : 1;
    return compareDigits(a.digits, String(BigInt(b)));
  }
  if (b instanceof BigInteger) return compareDigits(a.digits, b.digits);
  const digits = digitsIn(b);
  return digits === undefined ? undefined : compareDigits(a.digits, digits);
}

/** Gives the digits of text that is a whole number, without a plus or leading zeros. */
export function digitsIn(value: Json): string | undefined {
  if (typeof value !== 'string') return undefined;
  spendOnText(value.length);
  if (!INTEGER_TEXT.test(value)) return undefined;
  const magnitude = value.replace(/^[+-]?0*/, '');
  return magnitude === '' ? '0' : value.startsWith('-') ? `-${magnitude}` : magnitude;
}

function compareDigits(a: string, b: string): number {
  spendOnText(Math.min(a.length, b.length));
  const sign = a.startsWith('-') ? -1 : 1;
  if (a.startsWith('-') !== b.startsWith('-')) return sign;
  return sign * (a.length - b.length || (a < b ? -1 : Number(a > b)));
}

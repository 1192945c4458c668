import { DIGITS_MAX, TOO_MANY_DIGITS } from './limits.js';

const SAFE_MAX = BigInt(Number.MAX_SAFE_INTEGER);
const BOUND = 10n ** BigInt(DIGITS_MAX);
const DIGITS = /^(?:0|-?[1-9]\d*)$/;

/**
 * Holds a whole number past ±(2^53 - 1), which a double would round. Every smaller one is a `number`. A `bigint` would
 * make `JSON.stringify` throw, whereas this class is written as its digits in quotes, as the API gives it. Code that
 * walks a value must use `isContainer` or `isJsonObject`, since `typeof` takes this for a mapping.
 */
export class BigInteger {
  private constructor(readonly digits: string) {}

  /** Tells whether the number is within the limit on digits. */
  static fits(value: bigint): boolean {
    return value < BOUND && value > -BOUND;
  }

  /** @throws Error past the limit on digits. */
  static of(value: bigint): number | BigInteger {
    if (!BigInteger.fits(value)) throw new Error(TOO_MANY_DIGITS);
    return value <= SAFE_MAX && value >= -SAFE_MAX ? Number(value) : new BigInteger(String(value));
  }

  /** Parses digits that have no plus or leading zeros. Gives undefined for other text, or past the limit on digits. */
  static parse(text: string): number | BigInteger | undefined {
    if (text.length > DIGITS_MAX + Number(text.startsWith('-')) || !isDigits(text)) return undefined;
    const number = Number(text);
    return Number.isSafeInteger(number) ? number : new BigInteger(text);
  }

  /** Tells whether `other` is this number, in any form: a big integer, its digits as text, or a double. */
  equals(other: unknown): boolean {
    if (typeof other === 'number') return Number.isInteger(other) && String(BigInt(other)) === this.digits;
    return this.digits === (other instanceof BigInteger ? other.digits : other);
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): string {
    return this.digits;
  }
}

/** Tells whether text is a whole number as JSON writes it. */
export function isDigits(text: string): boolean {
  return DIGITS.test(text);
}

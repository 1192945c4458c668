import { DIGITS_MAX, TOO_MANY_DIGITS } from './limits.js';

const SAFE_MAX = BigInt(Number.MAX_SAFE_INTEGER);
const BOUND = 10n ** BigInt(DIGITS_MAX);
const DIGITS = /^(?:0|-?[1-9]\d*)$/;

/**
 * A whole number past ±(2^53 - 1), which a double would round. Every smaller one is a `number`.
 *
 * It is no `bigint`, on which `JSON.stringify` throws. That writes this as its digits in quotes, which is what the API
 * gives. Code that walks a value must ask `isContainer` or `isJsonObject`, since `typeof` takes this for a mapping.
 */
export class BigInteger {
  private constructor(readonly digits: string) {}

  /** Whether the number is within the limit on digits. */
  static fits(value: bigint): boolean {
    return value < BOUND && value > -BOUND;
  }

  /** @throws Error past the limit on digits. */
  static of(value: bigint): number | BigInteger {
    if (!BigInteger.fits(value)) throw new Error(TOO_MANY_DIGITS);
    return value <= SAFE_MAX && value >= -SAFE_MAX ? Number(value) : new BigInteger(String(value));
  }

  /** The number that is written exactly so, without a plus or leading zeros, if it is within the limit. */
  static parse(text: string): number | BigInteger | undefined {
    if (text.length > DIGITS_MAX + Number(text.startsWith('-')) || !isDigits(text)) return undefined;
    const number = Number(text);
    return Number.isSafeInteger(number) ? number : new BigInteger(text);
  }

  /** Whether `other` is this number, in any form: a big integer, its digits as text, or a double. */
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

/** Whether text is a whole number as JSON writes it. */
export function isDigits(text: string): boolean {
  return DIGITS.test(text);
}

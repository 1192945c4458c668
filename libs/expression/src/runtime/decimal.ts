import { Fault } from '../error.js';
import { spend } from './evaluation.js';
import { magnitudeOf, nearestOf } from './integers.js';
import { finite } from './conversions.js';

/** A double has no digit further than this after the point. */
const PRECISION_MAX = 1100;

/** Gives `|value| * 10^shift`, rounded exactly. A tie goes to the even number, as in Python. */
function scaled(value: number, shift: number): bigint {
  if (shift > PRECISION_MAX) throw new Fault(`the precision cannot be more than ${PRECISION_MAX}`);
  let whole = Math.abs(finite(value));
  let doublings = 0;
  for (; !Number.isInteger(whole); doublings++) whole *= 2;
  spend((doublings + Math.abs(shift)) >> 4);
  const numerator = BigInt(whole) * 10n ** BigInt(Math.max(0, shift));
  const denominator = (10n ** BigInt(Math.max(0, -shift))) << BigInt(doublings);
  return nearestOf(numerator, denominator);
}

export function roundTo(value: number, places: number): number {
  const shift = Math.max(-400, Math.min(400, places));
  return Math.sign(value) * Number(shift < 0 ? `${scaled(value, shift)}e${-shift}` : fixed(value, shift));
}

/** Writes the magnitude with `places` digits after the point. */
export function fixed(value: number, places: number): string {
  const magnitude = Math.abs(value);
  const isTie = (magnitude * 2 ** (places + 1)) % 2 === 1;
  if (!isTie && magnitude < 1e21 && places <= 20) return magnitude.toFixed(places);
  const digits = String(scaled(value, places)).padStart(places + 1, '0');
  return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

function significant(value: number, places: number): { digits: string; exponent: number } {
  let exponent = Number(value.toExponential(20).split('e')[1]);
  const digits = String(scaled(value, places - exponent)).padStart(places + 1, '0');
  if (digits.length > places + 1) exponent++;
  return { digits: digits.slice(0, places + 1), exponent };
}

function scientific(value: number, places: number): string {
  const { digits, exponent } = significant(value, places);
  const power = String(Math.abs(exponent)).padStart(2, '0');
  return `${digits[0]}${places > 0 ? '.' : ''}${digits.slice(1)}e${exponent < 0 ? '-' : '+'}${power}`;
}

function general(value: number, precision: number, keepsZeros: boolean): string {
  const places = Math.max(0, precision - 1);
  const { exponent } = significant(value, places);
  const text = exponent < -4 || exponent > places ? scientific(value, places) : fixed(value, places - exponent);
  return keepsZeros || !text.includes('.') ? text : text.replace(/\.?0*(?=e|$)/, '');
}

/** Writes the magnitude in C's notation `e`, `f` or `g`, or their capitals. The alternate form always has a point. */
export function formatFloat(value: number, type: string, precision: number, isAlternate: boolean): string {
  const notation = type.toLowerCase();
  let text: string;
  if (notation === 'f') text = fixed(value, precision);
  else text = notation === 'e' ? scientific(value, precision) : general(value, precision, isAlternate);
  if (isAlternate && !text.includes('.')) text = text.replace(/(?=e|$)/, '.');
  return notation === type ? text : text.toUpperCase();
}

const RADIXES: Record<string, number> = { b: 2, o: 8, x: 16, X: 16 };

/** Writes the magnitude in the notation `d`, `b`, `o`, `x` or `X`, and gives the prefix of its alternate form. */
export function formatInteger(value: bigint, type: string): { digits: string; prefix: string } {
  const radix = RADIXES[type];
  const digits = magnitudeOf(value).toString(radix);
  return { digits: type === 'X' ? digits.toUpperCase() : digits, prefix: radix ? `0${type}` : '' };
}

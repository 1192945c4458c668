import type { BigInteger, Json } from '#libs/json';
import { Fault } from '../error.js';
import { lookUp } from '../runtime/access.js';
import { lengthOf, substring } from '../runtime/code-points.js';
import { formatFloat, formatInteger } from '../runtime/decimal.js';
import { spend } from '../runtime/evaluation.js';
import { isWhole } from '../runtime/integers.js';
import { character, substitute, WRITERS } from '../runtime/percent-format.js';
import { repeatText, reserveText, toText } from '../runtime/text.js';
import type { Value } from '../runtime/value.js';
import { asBigInt, asNumber, explainAbsence, finite, isNumeric, show, toJson } from '../runtime/conversions.js';
import type { Keywords } from './builtin.js';

const FIELD = /\{\{|\}\}|\{([^{}!:]*)(?:!([^{}]))?(?::((?:[^{}]|\{[^{}]*\}){0,100}))?\}|[{}]/g;
const ACCESSOR = /\.([^.[]+)|\[([^\]]+)\]/y;
const SPECIFICATION = /^(?:([^])?([<>=^]))?([-+ ])?(z)?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([bcdeEfFgGnosxX%])?$/u;

interface Specification {
  fill: string;
  align: string;
  sign: string | undefined;
  dropsNegativeZero: boolean;
  isAlternate: boolean;
  width: number;
  grouping: string | undefined;
  precision: number | undefined;
  type: string | undefined;
}

/** Implements Python's `str.format`. */
export function braceFormat(format: string, args: Value[], keywords: Keywords): string {
  let nextIndex = 0;
  let isNumbered = false;

  const argument = (name: string): Value => {
    const isPositional = /^\d*$/.test(name);
    isNumbered ||= isPositional && name !== '';
    const value = isPositional ? args[name === '' ? nextIndex++ : Number(name)] : keywords.get(name);
    if (isNumbered && nextIndex > 0) throw new Fault('either all the fields have numbers or none has');
    if (value === undefined) throw new Fault(`there is no value for the field ${show(`{${name}}`)}`);
    return value;
  };

  const expand = (text: string): string =>
    substitute(text, FIELD, ([whole, field, conversion, specification = '']) => {
      if (whole === '{{' || whole === '}}') return whole.charAt(0);
      if (field === undefined) throw new Fault('a brace is unmatched; write it twice to keep it as text');
      const name = /^[^.[]*/.exec(field)![0];
      const value = follow(argument(name), field.slice(name.length));
      const convert = conversion === undefined ? toJson : WRITERS[conversion];
      if (!convert) throw new Fault('a conversion must be !s, !r or !a');
      return specification === '' ? toText(convert(value)) : formatValue(convert(value), expand(specification));
    });

  return expand(format);
}

/** Reads the keys in a field such as `user.emails[0]`. */
function follow(start: Value, path: string): Json {
  let value = start;
  for (let at = 0; at < path.length;) {
    spend(1);
    ACCESSOR.lastIndex = at;
    const match = ACCESSOR.exec(path);
    if (!match) throw new Fault(`${show(path)} is not a path`);
    const key = match[1] ?? (/^\d+$/.test(match[2]!) ? Number(match[2]) : match[2]!);
    const next = lookUp(value, key);
    if (next === undefined) throw new Fault(explainAbsence(value, key));
    value = next;
    at += match[0].length;
  }
  return toJson(value);
}

function parseSpecification(text: string, isNumber: boolean): Specification {
  const match = SPECIFICATION.exec(text);
  if (!match) throw new Fault(`${show(text)} is not a format`);
  const [, fill, align, sign, z, alternate, zero, width, grouping, precision, type] = match;
  return {
    fill: fill ?? zero ?? ' ',
    align: align ?? (!isNumber ? '<' : zero ? '=' : '>'),
    sign,
    dropsNegativeZero: z !== undefined,
    isAlternate: alternate !== undefined,
    width: Number(width),
    grouping,
    precision: precision === undefined ? undefined : Number(precision),
    type,
  };
}

function formatValue(value: Json, text: string): string {
  const specification = parseSpecification(text, isNumeric(value));
  const [lead, body] = isNumeric(value) ? formatNumber(value, specification) : ['', formatText(value, specification)];
  const { fill, align, width } = specification;
  const room = width - lead.length - lengthOf(body);
  if (align === '=') return lead + repeatText(fill, room) + body;
  const left = align === '<' ? 0 : align === '>' ? room : Math.floor(room / 2);
  return repeatText(fill, left) + lead + body + repeatText(fill, room - left);
}

function formatText(value: Json, { type = 's', precision, ...rest }: Specification): string {
  if (type !== 's' || rest.sign || rest.grouping || rest.isAlternate || rest.align === '=') asNumber(value);
  return precision === undefined ? toText(value) : substring(toText(value), 0, precision);
}

/** Gives the sign and prefix, and then the rest, since the fill may go between them. */
function formatNumber(value: number | boolean | BigInteger, specification: Specification): [string, string] {
  const { precision, isAlternate, grouping, fill, align, width } = specification;
  const number = Number(value);
  const isInteger = isWhole(value) && precision === undefined;
  const type = specification.type === 'n' ? (isInteger ? 'd' : 'g') : (specification.type ?? (isInteger ? 'd' : ''));
  if (type === 's') throw new Fault("the format 's' is for text, not a number");
  if (grouping && /[cn]|[boxX],/.test(`${specification.type ?? ''}${grouping}`)) {
    throw new Fault('this kind of format cannot be grouped');
  }
  if (type === 'c') return ['', character(number)];
  let prefix = '';
  let body: string;
  if (/[bdoxX]/.test(type)) {
    if (precision !== undefined) throw new Fault('a whole number cannot have a precision');
    ({ prefix, digits: body } = formatInteger(asBigInt(value), type));
  } else if (type === '%') body = `${formatFloat(finite(number * 100), 'f', precision ?? 6, isAlternate)}%`;
  else if (type === '' && precision === undefined) body = toText(Math.abs(number));
  else body = formatFloat(finite(number), type || 'g', precision ?? 6, isAlternate);
  const isNegative = number < 0 && !(specification.dropsNegativeZero && /^[0.]+%?$/.test(body));
  const sign = isNegative ? '-' : specification.sign === '-' ? '' : (specification.sign ?? '');
  const lead = sign + (isAlternate ? prefix : '');
  if (!grouping) return [lead, body];
  const whole = prefix ? body : /^\d*/.exec(body)![0];
  const rest = body.slice(whole.length);
  const room = fill === '0' && align === '=' ? width - lead.length - rest.length : 0;
  return [lead, group(whole, grouping, prefix ? 4 : 3, room) + rest];
}

/** Zeros that pad a number to `width` are grouped along with its digits. */
function group(digits: string, separator: string, size: number, width: number): string {
  const padded = repeatText('0', width - Math.floor((width - 1) / (size + 1)) - digits.length) + digits;
  spend(padded.length / size);
  reserveText(padded.length);
  const groups: string[] = [];
  for (let end = padded.length; end > 0; end -= size) groups.push(padded.slice(Math.max(0, end - size), end));
  return groups.reverse().join(separator);
}

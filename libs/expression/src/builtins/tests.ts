import { BigInteger, isContainer, isJsonObject, type Json } from '#libs/json';
import { moduloNumbers } from '../runtime/arithmetic.js';
import { COMPARISONS, equals } from '../runtime/compare.js';
import { Undefined } from '../runtime/value.js';
import { asNumber, isNumeric, toJson } from '../runtime/conversions.js';
import { toText } from '../runtime/text.js';
import { LazyMapping } from '../types.js';
import { binder, type Builtin, onAnything, onJson, builtinsOn } from './builtin.js';
import { isLower, isUpper } from './strings.js';

const NO_ENTRIES = {};

/** A type test does not read the entries of a lazy mapping. */
const onType = builtinsOn((subject) => (subject instanceof LazyMapping ? NO_ENTRIES : toJson(subject)));

const remainder = (value: Json, divisor: Json): Json =>
  moduloNumbers(isNumeric(value) ? value : asNumber(value), divisor);
const isCollection = onType('', (value) => typeof value === 'string' || isContainer(value));
const isNone = onType('', (value) => value === null);

function comparing(operator: keyof typeof COMPARISONS, parameter = 'other'): Builtin {
  const bind = binder(parameter);
  return (subject, args, keywords) => COMPARISONS[operator](subject, bind(args, keywords)[0]!);
}

/** The tests `filter` and `test` are added elsewhere, because they need the finished tables. */
export const VALUE_TESTS: Record<string, Builtin> = {
  defined: onAnything('', (value) => !(value instanceof Undefined)),
  undefined: onAnything('', (value) => value instanceof Undefined),
  none: isNone,
  null: isNone,
  boolean: onType('', (value) => typeof value === 'boolean'),
  true: onType('', (value) => value === true),
  false: onType('', (value) => value === false),
  number: onType('', isNumeric),
  integer: onType('', (value) => Number.isInteger(value) || value instanceof BigInteger),
  float: onType('', (value) => typeof value === 'number' && !Number.isInteger(value)),
  string: onType('', (value) => typeof value === 'string'),
  mapping: onType('', isJsonObject),
  sequence: isCollection,
  iterable: isCollection,
  // No value is a function, or is marked as HTML.
  callable: onType('', () => false),
  escaped: onType('', () => false),
  odd: onJson('', (value) => remainder(value, 2) === 1),
  even: onJson('', (value) => remainder(value, 2) === 0),
  divisibleby: onJson('num', (value, divisor) => remainder(value, divisor) === 0),
  lower: onJson('', (value) => isLower(toText(value))),
  upper: onJson('', (value) => isUpper(toText(value))),
  // `sameas` compares values, because the identity of two lists would change when a run restarts.
  sameas: onJson('other', (a, b) => typeof a === typeof b && equals(a, b)),
  in: comparing('in', 'seq'),
  '==': comparing('=='),
  eq: comparing('=='),
  equalto: comparing('=='),
  '!=': comparing('!='),
  ne: comparing('!='),
  '<': comparing('<'),
  lt: comparing('<'),
  lessthan: comparing('<'),
  '<=': comparing('<='),
  le: comparing('<='),
  '>': comparing('>'),
  gt: comparing('>'),
  greaterthan: comparing('>'),
  '>=': comparing('>='),
  ge: comparing('>='),
};

import { Fault } from '../error.js';
import { sparseItemsOf, member } from '../runtime/access.js';
import { current, noteRepeats, reserveItems, spend } from '../runtime/evaluation.js';
import { Undefined, type Value } from '../runtime/value.js';
import { asString, isTrue, listOf, toJson } from '../runtime/conversions.js';
import { binder, type Builtin, find, type Keywords, onAnything, onJson, table } from './builtin.js';
import { DATE_FILTERS } from './date-filters.js';
import { ENCODING_FILTERS } from './encoding-filters.js';
import { LIST_FILTERS, reader } from './list-filters.js';
import { NUMBER_FILTERS } from './number-filters.js';
import { PATTERN_FILTERS, PATTERN_TESTS } from './pattern-filters.js';
import { RESHAPING_FILTERS } from './reshaping-filters.js';
import { VALUE_TESTS } from './tests.js';
import { TEXT_FILTERS } from './text-filters.js';

const bindDefault = binder('default_value? boolean?');
const bindAttribute = binder('attribute default?');

function defaultFilter(subject: Value, args: Value[], keywords: Keywords): Value {
  const [fallback = '', replacesFalse = false] = bindDefault(args, keywords);
  return subject instanceof Undefined || (isTrue(replacesFalse) && !isTrue(subject)) ? fallback : subject;
}

/** Calls the filter or test that the first argument names, with the arguments after it. */
function named(kind: 'filter' | 'test', args: Value[], keywords: Keywords): (item: Value) => Value {
  const [name = null, ...rest] = args;
  const builtin = find(kind === 'filter' ? FILTERS : TESTS, kind, asString(toJson(name)));
  return (item) => builtin(item, rest, keywords);
}

function itemsToFilter(subject: Value): Value[] {
  // Jinja takes anything false, such as null, as having no items here.
  const items = subject === null || subject === false || subject === 0 ? [] : sparseItemsOf(subject);
  spend(items.length);
  return items;
}

function map(subject: Value, args: Value[], keywords: Keywords): Value {
  const items = itemsToFilter(subject);
  reserveItems(items.length);
  if (args.length === 0) {
    const [attribute = null, fallback = null] = bindAttribute(args, keywords);
    return listOf(items.map(reader(toJson(attribute), toJson(fallback))));
  }
  if (args.length > 1 || keywords.size > 0) noteRepeats();
  return listOf(items.map(named('filter', args, keywords)));
}

function selecting(keeps: boolean, byAttribute: boolean): Builtin {
  return (subject, args, keywords) => {
    const items = itemsToFilter(subject);
    if (byAttribute && args.length === 0) throw new Fault('the name of the attribute is missing');
    const read = reader(byAttribute ? toJson(args[0] as Value) : null);
    const rest = byAttribute ? args.slice(1) : args;
    const test = rest.length === 0 ? isTrue : named('test', rest, keywords);
    const kept = items.filter((item) => test(read(item)) === keeps);
    reserveItems(kept.length);
    return listOf(kept);
  };
}

export const FILTERS: ReadonlyMap<string, Builtin> = table({
  ...DATE_FILTERS,
  ...ENCODING_FILTERS,
  ...LIST_FILTERS,
  ...NUMBER_FILTERS,
  ...PATTERN_FILTERS,
  ...RESHAPING_FILTERS,
  ...TEXT_FILTERS,
  attr: onAnything('name', (subject, name) => member(subject, asString(name), current()!.site)),
  d: defaultFilter,
  default: defaultFilter,
  map,
  reject: selecting(false, false),
  rejectattr: selecting(false, true),
  select: selecting(true, false),
  selectattr: selecting(true, true),
});

export const TESTS: ReadonlyMap<string, Builtin> = table({
  ...PATTERN_TESTS,
  ...VALUE_TESTS,
  filter: onJson('', (name) => typeof name === 'string' && FILTERS.has(name)),
  test: onJson('', (name) => typeof name === 'string' && TESTS.has(name)),
});

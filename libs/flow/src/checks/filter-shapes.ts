import type { Syntax } from '#libs/expression';
import { itemOf, listOf, union, UNKNOWN, type Shape } from './shape.js';

type Filter = Syntax.NodeOf<'filter' | 'test'>;

const DEFAULTS = ['default', 'd'];
const GUARDS = [...DEFAULTS, 'defined', 'undefined'];
const PICK_ONE = ['first', 'last', 'min', 'max'];
const KEEP_ITEMS = ['list', 'reverse', 'sort', 'unique', 'select', 'reject', 'selectattr', 'rejectattr'];
/** These filters take an item's attribute as their first argument, and these only by its keyword. */
const ATTRIBUTE_FIRST = ['selectattr', 'rejectattr', 'sum', 'groupby'];
const ATTRIBUTE_NAMED = ['map', 'sort', 'unique', 'min', 'max', 'join'];

export function textOf(node: Syntax.Node | undefined): string | undefined {
  return node?.kind === 'literal' && typeof node.value === 'string' ? node.value : undefined;
}

function positional({ args }: Filter, index: number): Syntax.Node | undefined {
  return args[index]?.kind === 'positional' ? args[index].value : undefined;
}

function keyword({ args }: Filter, name: string): Syntax.Node | undefined {
  return args.find((argument) => argument.kind === 'keyword' && argument.name === name)?.value;
}

/** Tells whether a filter or test accepts an undefined subject, or undefined items in its subject. */
export function guardsItsSubject(filter: Filter): boolean {
  const name = filter.name.text;
  const applied = ['select', 'reject', 'map'].includes(name) ? textOf(positional(filter, 0)) : name;
  return GUARDS.includes(applied ?? '');
}

/** Gives the path that a filter reads in each item, if that path is written out. */
export function attributeOf(filter: Filter): { path: string[]; offset: number; isGuarded: boolean } | undefined {
  const name = filter.name.text;
  const takesFirst = ATTRIBUTE_FIRST.includes(name);
  if (!takesFirst && !ATTRIBUTE_NAMED.includes(name)) return undefined;
  // `map('sum', attribute=…)` passes its keywords on to the filter that it names.
  if (name === 'map' && positional(filter, 0)) return undefined;
  const node = keyword(filter, 'attribute') ?? (takesFirst ? positional(filter, 0) : undefined);
  const text = textOf(node);
  // `sort` takes several attributes, with commas between them.
  if (text === undefined || text.includes(',')) return undefined;
  const second = positional(filter, 1);
  const hasDefault = keyword(filter, 'default') !== undefined || (name === 'groupby' && second !== undefined);
  return { path: text.split('.'), offset: node!.start, isGuarded: hasDefault || GUARDS.includes(textOf(second) ?? '') };
}

/** Gives the shape of a filter's result. `attribute` is the shape of what the filter reads in each item. */
export function shapeOfFiltered(filter: Filter, subject: Shape, args: Shape[], attribute?: Shape): Shape {
  const name = filter.name.text;
  if (DEFAULTS.includes(name)) {
    if (filter.args.length === 0) return subject;
    return union([subject, positional(filter, 0) ? args[0]! : UNKNOWN]);
  }
  if (name === 'map') return listOf(() => attribute ?? UNKNOWN);
  if (PICK_ONE.includes(name)) return itemOf(subject);
  const isBatch = (name === 'batch' || name === 'slice') && filter.args.length === 1 && positional(filter, 0);
  if (!isBatch && !KEEP_ITEMS.includes(name)) return UNKNOWN;
  const item = itemOf(subject);
  const items = listOf(() => item);
  return isBatch ? listOf(() => items) : items;
}

import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import { binder, type Keywords } from '../builtins/builtin.js';
import { equals } from '../runtime/compare.js';
import type { Undefined, Value } from '../runtime/value.js';
import { toJson } from '../runtime/conversions.js';
import { LazyMapping } from '../types.js';

const READERS = new Map<string, (loop: ForLoop) => Value | undefined>([
  ['index', ({ index }) => index + 1],
  ['index0', ({ index }) => index],
  ['revindex', ({ items, index }) => items.length - index],
  ['revindex0', ({ items, index }) => items.length - index - 1],
  ['first', ({ index }) => index === 0],
  ['last', ({ items, index }) => index === items.length - 1],
  ['length', ({ items }) => items.length],
  ['previtem', ({ items, index }) => items[index - 1]],
  ['nextitem', ({ items, index }) => items[index + 1]],
  ['depth', () => 1],
  ['depth0', () => 0],
]);

export const LOOP_KEYS = [...READERS.keys()];

const bindNothing = binder('');

/** This is the `loop` variable of a template's `for`. */
export class ForLoop extends LazyMapping {
  index = 0;
  private lastSeen: Json[] | null = null;

  constructor(readonly items: (Json | Undefined)[]) {
    super();
  }

  get(key: string): Json | undefined {
    const value = READERS.get(key)?.(this);
    return value === undefined ? undefined : toJson(value);
  }

  keys(): string[] {
    return LOOP_KEYS;
  }

  call(name: 'cycle' | 'changed', args: Value[], keywords: Keywords): Value {
    bindNothing([], keywords);
    if (name === 'cycle') {
      if (args.length === 0) throw new Fault('there is nothing to cycle through');
      return args[this.index % args.length] as Value;
    }
    const previous = this.lastSeen;
    this.lastSeen = args.map(toJson);
    return !equals(previous, this.lastSeen);
  }
}

import { add, alignDigits, compare, describeType, LazyMapping } from '#libs/expression';
import { BigInteger, getKey, isJsonObject, measure, setKey, type Json, type JsonObject } from '#libs/json';
import type { PlanVariable, Reducer } from '#libs/flow';
import type { Write } from '../events.js';
import { ListCell, MappingCell, PlainCell, type Cell } from './cells.js';
import { sizeOf } from './sizes.js';

/** A value that its variable's reducer cannot take. */
export class ReducerError extends Error {}

const IDENTITIES: Partial<Record<Reducer, Json>> = { add: 0, append: [], union: [], merge: {} };

/** `run.vars`, as one frame sees it. */
export class Variables extends LazyMapping {
  /** Whether another view has the same map of cells, which must then be copied before a write. */
  #shared = true;
  /** The size of the values in `buffer`. */
  bufferedBytes = 0;

  private constructor(
    private readonly declared: Readonly<Record<string, PlanVariable>>,
    private cells: Map<string, Cell>,
    /** The size is in bytes of JSON. */
    public size: number,
    /** A parallel iteration's writes wait here for the barrier. */
    readonly buffer: Write[] | undefined,
  ) {
    super();
  }

  static initial(declared: Readonly<Record<string, PlanVariable>>): Variables {
    const variables = new Variables(declared, new Map(), '{}'.length, undefined);
    for (const [name, { reducer, initial = IDENTITIES[reducer] }] of Object.entries(declared)) {
      if (initial !== undefined) variables.#set(name, cellOf(reducer, initial));
    }
    return variables;
  }

  get(name: string): Json | undefined {
    return this.cells.get(name)?.read();
  }

  keys(): Iterable<string> {
    return this.cells.keys();
  }

  cell(name: string): Cell | undefined {
    return this.cells.get(name);
  }

  reducerOf(name: string): Reducer {
    return getKey(this.declared, name)?.reducer ?? 'replace';
  }

  /** Gives a view of what stands now, which neither sees later writes here nor makes any. */
  branch(buffer?: Write[]): Variables {
    this.#shared = true;
    return new Variables(this.declared, this.cells, this.size, buffer);
  }

  /** @throws ReducerError */
  write(write: Write): void {
    const [name, value] = write;
    this.#set(name, reduce(name, this.reducerOf(name), this.cells.get(name), value));
    if (!this.buffer) return;
    this.buffer.push(write);
    this.bufferedBytes += sizeOf(value);
  }

  toJson(): JsonObject {
    return readCells(this.cells);
  }

  #set(name: string, cell: Cell): void {
    if (this.#shared) this.cells = new Map(this.cells);
    this.#shared = false;
    const old = this.cells.get(name);
    const separators = this.cells.size === 0 ? '"":'.length : ',"":'.length;
    this.size += cell.size + (old ? -old.size : name.length + separators);
    this.cells.set(name, cell);
  }
}

/** Gives the cells' values in a form that is safe to keep. A variable that is not set is null. */
export function readCells(cells: Iterable<[string, Cell | undefined]>): JsonObject {
  const values: JsonObject = {};
  for (const [name, cell] of cells) setKey(values, name, cell ? cell.read() : null);
  measure(values);
  return values;
}

function cellOf(reducer: Reducer, value: Json): Cell {
  if ((reducer === 'append' || reducer === 'union') && Array.isArray(value)) return ListCell.of(value);
  if (reducer === 'merge' && isJsonObject(value)) return MappingCell.of(value);
  return new PlainCell(value);
}

function isNumber(value: Json | undefined): value is number | BigInteger {
  return typeof value === 'number' || value instanceof BigInteger;
}

function sumOf(name: string, a: Json, b: Json): Json {
  try {
    return add(a, b);
  } catch (cause) {
    throw new ReducerError(`The sum in run.vars.${name} is too large for a number.`, { cause });
  }
}

function reduce(name: string, reducer: Reducer, cell: Cell | undefined, value: Json): Cell {
  switch (reducer) {
    case 'replace':
    case 'last':
      return new PlainCell(value);
    case 'add': {
      const old = cell?.read();
      if (!isNumber(old) || !isNumber(value)) break;
      return new PlainCell(sumOf(name, old, value));
    }
    case 'max':
    case 'min': {
      const old = cell?.read() ?? value;
      // Digits that win against a big integer are kept as a number, so that the next digits are compared as one too.
      const [held, given] = alignDigits([old, value]) as [Json, Json];
      let rises: boolean;
      if (isNumber(held) && isNumber(given)) rises = compare(given, held) > 0;
      else if (typeof held === 'string' && typeof given === 'string') rises = given > held;
      else break;
      return new PlainCell(rises === (reducer === 'max') ? given : held);
    }
    case 'append':
      if (cell instanceof ListCell) return cell.append([value]);
      break;
    case 'union':
      if (cell instanceof ListCell && Array.isArray(value)) return cell.union(value);
      break;
    case 'merge':
      if (cell instanceof MappingCell && isJsonObject(value)) return cell.merge(value);
      break;
  }
  const holding = cell ? `, which holds ${describeType(cell.read())}` : '';
  throw new ReducerError(`The reducer ${reducer} cannot write ${describeType(value)} to run.vars.${name}${holding}.`);
}

import type { JsonObject } from '#libs/json';
import type { Spot } from './diagnostic.js';
import type { Plan } from './plan.js';

/** One file's flow, read but not yet compiled. Flows may name each other, so all are read before any is compiled. */
export interface Unit {
  readonly subflows: readonly SubflowUse[];
  /** What it can end with besides `ok`. */
  readonly outcomes: readonly string[];
  /** `children` are by the name that `flow:` gives. */
  compile(children: ReadonlyMap<string, Child>): Compiled;
}

export interface SubflowUse extends Spot {
  name: string;
  params: JsonObject | undefined;
}

export interface Child {
  key: string;
  /** Undefined if its file could not be read. */
  outcomes: readonly string[] | undefined;
}

export interface Compiled {
  estimate: number;
  worst_case_steps?: number;
  /** Only without errors. */
  plan?: Plan;
}

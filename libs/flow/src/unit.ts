import type { JsonObject } from '#libs/json';
import type { Shape } from './checks/shape.js';
import type { Spot } from './diagnostic.js';
import type { Plan } from './plan.js';

/** A unit is one file's flow, read but not yet compiled. Flows may name each other, so all are read first. */
export interface Unit {
  readonly subflows: readonly SubflowUse[];
  /** The flow can end with these outcomes besides `ok`. */
  readonly outcomes: readonly string[];
  /** The keys of `children` are the names that `flow:` gives. */
  compile(children: ReadonlyMap<string, Child>): Compiled;
  /** Checks what the flow reads. Flows may read each other's outputs, so all are compiled first. */
  checkReads?(): void;
  /** Gives what is known of the outputs of a completed run. */
  outputs(): Shape;
}

/** A use with no node is the flow's `on_failure`. */
export interface SubflowUse extends Spot {
  name: string;
  params: JsonObject | undefined;
}

export interface Child {
  key: string;
  /** The outcomes are undefined if the child's file could not be read. */
  outcomes: readonly string[] | undefined;
  outputs: () => Shape;
}

export interface Compiled {
  estimate: number;
  worst_case_steps?: number;
  /** There is a plan only if the flow has no errors. */
  plan?: Plan;
}

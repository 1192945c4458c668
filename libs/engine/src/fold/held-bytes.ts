/** Keeps the count of the users' data that a run holds. A value counts from the event that brings it until it is dropped. */
import type { Write } from '../events.js';
import type { RunState } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';
import type { Execution } from '../state/tree.js';
import type { Variables } from '../state/variables.js';

/** Counts data that an open execution holds until it ends. Negative `bytes` give some back sooner. */
export function carry(state: RunState, execution: Execution, bytes: number): void {
  execution.bytes += bytes;
  state.countedBytes += bytes;
}

/** Frames, loops and calls share results, so a result counts from its first keeper until its last drops it. */
export function keepResult(state: RunState, result: StepResult): void {
  if (result.keepers++ === 0) state.countedBytes += result.bytes;
}

export function dropResult(state: RunState, result: StepResult | undefined): void {
  if (result && --result.keepers === 0) state.countedBytes -= result.bytes;
}

export function keepResults(state: RunState, results: ReadonlyMap<string, StepResult> | undefined): void {
  if (results) for (const result of results.values()) keepResult(state, result);
}

export function dropResults(state: RunState, results: ReadonlyMap<string, StepResult> | undefined): void {
  if (results) for (const result of results.values()) dropResult(state, result);
}

export function setResult(state: RunState, results: Map<string, StepResult>, id: string, result: StepResult): void {
  keepResult(state, result);
  dropResult(state, results.get(id));
  results.set(id, result);
}

/** The root's variables know their own size. A parallel iteration's writes count for as long as they are buffered. */
export function writeVariables(state: RunState, vars: Variables, writes: readonly Write[]): void {
  const before = vars.bufferedBytes;
  for (const write of writes) vars.write(write);
  state.countedBytes += vars.bufferedBytes - before;
}

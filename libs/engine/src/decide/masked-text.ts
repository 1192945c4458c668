import { type Scope } from '#libs/expression';
import { isJsonObject, type Json } from '#libs/json';
import type { Reducer } from '#libs/flow';
import { maskedTextMessage, secretMarkedIn } from '../secrets/marks.js';
import { maskedRead, Watch } from '../secrets/watch.js';
import type { RunState } from '../state/run-state.js';
import { follow } from '../follow.js';
import { ValueError } from './value-error.js';

/** @throws ValueError if the value holds masked text anywhere. */
export function refuseMasked<Value extends Json | undefined>({ holdsMasked }: RunState, value: Value): Value {
  if (holdsMasked) refuse(secretMarkedIn(value));
  return value;
}

/** @throws ValueError if the evaluation reads masked text. */
export function refuseMaskedRead({ holdsMasked }: RunState, scope: Scope, evaluate: (scope: Scope) => unknown): void {
  if (holdsMasked) refuse(maskedRead(scope, evaluate)?.secret);
}

/** @throws ValueError if the reducer would have to look at masked text, and not only keep it. */
export function refuseMaskedWrite(state: RunState, reducer: Reducer, value: Json): void {
  if (!state.holdsMasked || reducer === 'replace' || reducer === 'last' || reducer === 'append') return;
  refuseMasked(state, reducer === 'merge' && isJsonObject(value) ? Object.keys(value) : value);
}

/** @throws ValueError if the path leads to masked text, or could have led through it. */
export function followUnmasked({ holdsMasked }: RunState, value: Json | undefined, path: string[]): Json | undefined {
  if (holdsMasked) {
    const watch = new Watch();
    follow(watch.view(value), path);
    refuse(watch.secret);
  }
  return follow(value, path);
}

function refuse(secret: string | undefined): void {
  if (secret !== undefined) throw new ValueError(maskedTextMessage(secret));
}

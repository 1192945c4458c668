import { type RunStarted } from '#libs/engine';
import { sameJson, type JsonObject } from '#libs/json';
import { checkInputs, type Plan } from '#libs/flow';
import { Refusal } from '../refusal.js';

export function inputsFor(plan: Plan, given: unknown): JsonObject {
  const checked = checkInputs(plan, given);
  if ('diagnostics' in checked) throw new Refusal(checked.diagnostics);
  return checked.inputs;
}

export function demandSameInputs(start: RunStarted, plan: Plan, given: unknown): void {
  if (given === undefined) return;
  const checked = checkInputs(plan, given);
  if ('inputs' in checked && sameJson(checked.inputs, start.inputs)) return;
  throw Refusal.of(
    'conflict',
    `The run ${start.id} exists, and has other inputs. Use a new id, or leave the inputs out.`,
  );
}

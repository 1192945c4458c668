import { type RunStarted } from '#libs/engine';
import { isContainer, isJsonObject, sameJson, setKey, type JsonObject } from '#libs/json';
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

/** A request's body holds the inputs too. If both have the same objects, those are held and stored once. */
export function sharingInputs(
  request: JsonObject | undefined,
  given: unknown,
  inputs: JsonObject,
): JsonObject | undefined {
  if (!isJsonObject(request?.body) || request.body.inputs !== given || !isJsonObject(given)) return request;
  const shared = { ...given };
  for (const name in given)
    if (isContainer(given[name]) && isContainer(inputs[name])) setKey(shared, name, inputs[name]);
  return { ...request, body: { ...request.body, inputs: shared } };
}

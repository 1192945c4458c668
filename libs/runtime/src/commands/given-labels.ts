import { LABEL_NAME, LABEL_NAME_RULE, LABEL_VALUE_MAX, LABELS_MAX } from '#libs/flow';
import { isJsonObject, quote } from '#libs/json';
import { Refusal } from '../refusal.js';

/** Checks the labels that a caller gives a start, and copies them. */
export function givenLabels(given: unknown): Record<string, string> | undefined {
  if (given === undefined) return undefined;
  if (!isJsonObject(given)) throw Refusal.of('usage', 'labels must be a mapping, such as {"customer": "c1"}.');
  const entries = Object.entries<unknown>(given);
  if (entries.length > LABELS_MAX) throw Refusal.of('usage', `A start may have at most ${LABELS_MAX} labels.`);
  for (const [name, value] of entries) {
    if (!LABEL_NAME.test(name)) throw Refusal.of('usage', `The name of the label ${quote(name)} ${LABEL_NAME_RULE}.`);
    if (typeof value === 'string' && value !== '' && value.length <= LABEL_VALUE_MAX) continue;
    throw Refusal.of('usage', `The label ${quote(name)} must be text of 1 to ${LABEL_VALUE_MAX} characters.`);
  }
  return entries.length === 0 ? undefined : (Object.fromEntries(entries) as Record<string, string>);
}

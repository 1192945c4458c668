import type { Json, JsonObject } from '#libs/json';
import { formSchema } from '../schema/documents.js';
import { fieldsOf, KINDS, type Kind } from './kinds.js';

const EXPRESSION = { type: ['string', 'number', 'boolean'], role: { holds: 'expression' } };

/** These kinds have a value of another shape than their node's field. */
const OWN_VALUES: Partial<Record<Kind, JsonObject>> = {
  set: { type: 'object', additionalProperties: EXPRESSION },
  if: { ...EXPRESSION, field: 'condition' },
  break_if: { ...EXPRESSION, field: 'condition' },
};

/**
 * Works like `formSchema`, for one kind of entry. The lists that hold other entries are left out. The kind's own key
 * names the `field` that it stands for, and has a value to write `when_empty`.
 */
export function entryFormSchema(kind: Kind): JsonObject {
  const { type, field, description } = KINDS[kind];
  const fields = formSchema(type).properties as Record<string, JsonObject>;
  // An emptied value must stay, since its key is the entry's kind.
  const when_empty = kind === 'end' ? null : '';
  const value: Json = { field, ...(OWN_VALUES[kind] ?? fields[field]), description, when_empty };
  const guard = { ...EXPRESSION, description: 'The entry is skipped unless this condition holds.' };
  return {
    required: kind === 'fork' ? [] : [kind],
    properties: {
      ...(kind !== 'fork' && { [kind]: value }),
      ...(kind === 'for_each' && { as: fields.as! }),
      ...Object.fromEntries(fieldsOf(kind).map((key) => [key, fields[key]!])),
      ...(kind !== 'if' && { if: guard }),
    },
  };
}

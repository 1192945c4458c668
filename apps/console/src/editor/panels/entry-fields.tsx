import { useState, type ReactNode } from 'react';
import type { Json, JsonObject } from '#libs/json';
import { asSchema, propertiesOf } from '../../ui/json-schema.js';
import { Control } from './controls.js';
import { labelOf, type FieldProps } from './form.js';

/** An input's first fields are always shown. JSON Schema's keywords follow them, and are shown once they are chosen. */
const ALWAYS_SHOWN = 4;

/** Shows the fields of one input or variable. */
export function EntryFields({ path, schema, value, label }: FieldProps): ReactNode {
  const written = asSchema(value);
  // A field must stay while its value is being retyped.
  const [chosen, setChosen] = useState(() => Object.keys(written));
  const all = propertiesOf(schema);
  const shown = all.filter(({ name }, index) => index < ALWAYS_SHOWN || name in written || chosen.includes(name));
  return (
    <>
      {shown.map(({ name, schema: own }) => {
        const inner = narrowed(own, written[name]);
        return (
          <div key={name} className="labelled wide" title={inner.description as string}>
            <span>{inner.type !== 'boolean' && labelOf(name)}</span>
            <div className="stack tight">
              <Control
                path={[...path, name]}
                schema={inner}
                value={written[name]}
                label={inner.type === 'boolean' ? labelOf(name) : `${labelOf(name)} of ${label}`}
              />
            </div>
          </div>
        );
      })}
      {shown.length < all.length && (
        <select
          aria-label={`Add a rule to ${label}`}
          value=""
          onChange={({ target }) => setChosen([...chosen, target.value])}
        >
          <option value="">Add a rule…</option>
          {all.map((property) => !shown.includes(property) && <option key={property.name}>{property.name}</option>)}
        </select>
      )}
    </>
  );
}

/** An input's `required` is a checkbox, unless the flow has written a list there. */
function narrowed(schema: JsonObject, value: Json | undefined): JsonObject {
  const first = Array.isArray(schema.anyOf) ? asSchema(schema.anyOf[0]).type : undefined;
  return first === 'boolean' && !Array.isArray(value) ? { ...schema, type: first } : schema;
}

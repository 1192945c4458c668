import type { ReactNode } from 'react';
import { toText } from '#libs/expression';
import { sameJson, type JsonObject } from '#libs/json';
import { useEditing } from '../editing.js';
import { typeWords } from '../handler-schemas.js';
import { Control, Problems } from './controls.js';
import { problemsAt, useSetter, type FieldProps } from './form.js';

const EXPRESSION = 'expression';

/** Edits a parameter by the schema that its handler has `declared`. Any parameter may also be a template. */
export function ParamControl({ declared, ...props }: FieldProps & { declared: JsonObject }): ReactNode {
  const { path, schema, value, label } = props;
  const { problems } = useEditing();
  const placeholder = declared.default === undefined ? typeWords(declared) : `${toText(declared.default)} by default`;
  const own = {
    role: schema.role!,
    ...(placeholder && { placeholder }),
    ...(declared.type === 'string' && { type: 'string' }),
  };
  const set = useSetter({ ...props, schema: own });
  const choices = Array.isArray(declared.enum) ? declared.enum : declared.type === 'boolean' ? [true, false] : [];
  const chosen = choices.findIndex((choice) => sameJson(choice, value));
  if (choices.length === 0 || (value !== undefined && chosen < 0)) return <Control {...props} schema={own} />;
  return (
    <>
      <select
        aria-label={label}
        value={chosen}
        onChange={({ target }) => set(target.value === EXPRESSION ? '{{  }}' : choices[Number(target.value)])}
      >
        <option value={-1}>{declared.default === undefined ? 'Not given' : placeholder}</option>
        {choices.map((choice, index) => (
          <option key={index} value={index}>
            {toText(choice)}
          </option>
        ))}
        <option value={EXPRESSION}>An expression…</option>
      </select>
      <Problems problems={problemsAt(problems, path, true)} />
    </>
  );
}

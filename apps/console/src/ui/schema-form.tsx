import type { ReactNode } from 'react';
import { canonical, toText } from '#libs/expression';
import { BigInteger, getKey, isJsonObject, type Json, type JsonObject } from '#libs/json';
import { DataInput, dataText } from './data-input.js';
import { Field } from './field.js';
import { hintOf, numberAttributes, propertiesOf, textAttributes, textOf } from './json-schema.js';

interface SchemaFormProps {
  schema: JsonObject;
  value: Json | undefined;
  /** An empty field is omitted from the value. */
  onChange: (value: Json | undefined) => void;
  /** The label is used when the schema has no properties, and so is a single field. */
  label: string;
  required?: boolean;
}

/** Shows the fields of a JSON Schema. Put it in a `<form>` or a `Dialog`, which will not submit invalid fields. */
export function SchemaForm(props: SchemaFormProps): ReactNode {
  const { schema, value, onChange, label, required } = props;
  const properties = propertiesOf(schema);
  if (properties.length === 0) {
    return (
      <Field label={textOf(schema.title) ?? label} hint={hintOf(schema)} required={required}>
        {(id) => <Control {...props} id={id} />}
      </Field>
    );
  }
  const fields = isJsonObject(value) ? value : {};
  function set(name: string, given: Json | undefined): void {
    const entries = Object.entries({ ...fields, [name]: given }).filter(([, field]) => field !== undefined);
    onChange(entries.length === 0 ? undefined : (Object.fromEntries(entries) as JsonObject));
  }
  return properties.map(({ name, schema: inner, required: isRequired }) => {
    const form = (
      <SchemaForm
        key={name}
        label={name}
        schema={inner}
        required={isRequired && inner.default === undefined && (required !== false || value !== undefined)}
        value={getKey(fields, name)}
        onChange={(given) => set(name, given)}
      />
    );
    if (propertiesOf(inner).length === 0) return form;
    return (
      <fieldset key={name} className="group stack">
        <legend>{textOf(inner.title) ?? name}</legend>
        {form}
      </fieldset>
    );
  });
}

/** Gives the value that a form starts with: the defaults of its schema. */
export function defaultsOf(schema: JsonObject): Json | undefined {
  if (schema.default !== undefined) return schema.default;
  const entries = propertiesOf(schema).flatMap(({ name, schema: inner }): [string, Json][] => {
    const value = defaultsOf(inner);
    return value === undefined ? [] : [[name, value]];
  });
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

function Control({ id, schema, value, onChange, required }: SchemaFormProps & { id: string }): ReactNode {
  const choices = schema.type === 'boolean' ? [true, false] : schema.enum;
  if (Array.isArray(choices)) {
    const index = value === undefined ? -1 : choices.map(canonical).indexOf(canonical(value));
    return (
      <select
        id={id}
        required={required}
        value={index < 0 ? '' : index}
        onChange={(event) => onChange(choices[event.target.selectedIndex - 1])}
      >
        <option value="">Not given</option>
        {choices.map((choice, place) => (
          <option key={place} value={place}>
            {textOf(choice) ?? dataText(choice)}
          </option>
        ))}
      </select>
    );
  }
  const isNumber = schema.type === 'number' || schema.type === 'integer';
  if (!isNumber && schema.type !== 'string') {
    return <DataInput id={id} required={required} placeholder="YAML or JSON" value={value} onChange={onChange} />;
  }
  return (
    <input
      id={id}
      required={required}
      {...(isNumber ? numberAttributes(schema) : textAttributes(schema))}
      defaultValue={toText(value ?? '')}
      onChange={({ target }) =>
        onChange(target.value === '' ? undefined : isNumber ? numberOf(target.value) : target.value)
      }
    />
  );
}

function numberOf(text: string): Json {
  return BigInteger.parse(text.replace(/^(-?)0+(?=\d)/, '$1')) ?? Number(text);
}

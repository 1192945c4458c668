import './schema-form.css';
import { useEffect, useRef, type ReactNode } from 'react';
import { canonical, toText } from '#libs/expression';
import { BigInteger, getKey, isJsonObject, type Json, type JsonObject } from '#libs/json';
import { DataInput, dataText } from './data-input.js';
import { Field } from './field.js';
import { hintOf, numberAttributes, propertiesOf, textAttributes, textOf } from './json-schema.js';
import type { Misfit } from './misfits.js';
import { Notice } from './states.js';

interface FieldsProps {
  schema: JsonObject;
  value: Json | undefined;
  /** An empty field is omitted from the value, unless it is a text with a default. */
  onChange: (value: Json | undefined) => void;
  /** The label is used when the schema has no properties, and so is a single field. */
  label: string;
  required?: boolean;
  /** These are the server's reasons for refusing the form. Each new list brings its first reason into view. */
  misfits?: Misfit[];
}

/** Shows the fields of a JSON Schema. Put it in a `<form>` or a `Dialog`, which will not submit invalid fields. */
export function SchemaForm(props: FieldsProps): ReactNode {
  const { schema, misfits } = props;
  const form = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const first = form.current!.querySelector('[data-misfit]');
    first?.querySelector<HTMLElement>('input, select, textarea')?.focus();
    first?.scrollIntoView({ block: 'nearest' });
  }, [misfits]);
  const names = propertiesOf(schema).map(({ name }) => name);
  const loose = (misfits ?? []).filter(({ field }) => field === undefined || !names.includes(field));
  return (
    <div ref={form} className="schema-form stack">
      <Fields {...props} />
      {loose.map(({ message }) => (
        <div key={message} data-misfit>
          <Notice tone="danger">{message}</Notice>
        </div>
      ))}
    </div>
  );
}

function Fields(props: FieldsProps): ReactNode {
  const { schema, value, onChange, label, required, misfits = [] } = props;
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
    const own = misfits.filter(({ field }) => field === name);
    const form = (
      <Fields
        label={name}
        schema={inner}
        required={isRequired && inner.default === undefined && (required !== false || value !== undefined)}
        value={getKey(fields, name)}
        onChange={(given) => set(name, given)}
      />
    );
    return (
      <div key={name} className="stack tight" data-misfit={own.length > 0 || undefined}>
        {propertiesOf(inner).length === 0 ? (
          form
        ) : (
          <fieldset className="group stack">
            <legend>{textOf(inner.title) ?? name}</legend>
            {form}
          </fieldset>
        )}
        {own.map(({ message }) => (
          <p key={message} className="problem" role="alert">
            {message}
          </p>
        ))}
      </div>
    );
  });
}

function Control({ id, schema, value, onChange, required }: FieldsProps & { id: string }): ReactNode {
  const fallback = schema.default === undefined ? undefined : `Default: ${choiceText(schema.default)}`;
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
        <option value="">{fallback ?? 'Not given'}</option>
        {choices.map((choice, place) => (
          <option key={place} value={place}>
            {choiceText(choice)}
          </option>
        ))}
      </select>
    );
  }
  const isNumber = schema.type === 'number' || schema.type === 'integer';
  if (!isNumber && schema.type !== 'string') {
    const placeholder = fallback ?? 'YAML or JSON';
    return <DataInput id={id} required={required} placeholder={placeholder} value={value} onChange={onChange} />;
  }
  const text = toText(value ?? '');
  const { type, placeholder } = textAttributes(schema);
  if (!isNumber && type === undefined) {
    // An `<input>` would turn line breaks into spaces.
    return (
      <textarea
        id={id}
        required={required}
        placeholder={placeholder}
        rows={text.split('\n').length}
        defaultValue={text}
        onChange={({ target }) => onChange(target.value === '' && fallback === undefined ? undefined : target.value)}
      />
    );
  }
  return (
    <input
      id={id}
      required={required}
      {...(isNumber ? numberAttributes(schema) : { type })}
      placeholder={fallback ?? placeholder}
      defaultValue={text}
      onChange={({ target }) =>
        onChange(target.value === '' ? undefined : isNumber ? numberOf(target.value) : target.value)
      }
    />
  );
}

function choiceText(choice: Json): string {
  return textOf(choice) ?? dataText(choice);
}

function numberOf(text: string): Json {
  return BigInteger.parse(text.replace(/^(-?)0+(?=\d)/, '$1')) ?? Number(text);
}

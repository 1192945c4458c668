import { use, useId, useMemo, useState, type ComponentProps, type ReactNode } from 'react';
import { toText } from '#libs/expression';
import { parseJson, stringifyJson, type Json } from '#libs/json';
import type { Role } from '#libs/flow';
import { ExpressionInput } from '../../code/expression-input.js';
import { useSession } from '../../shell/session.js';
import { Segments } from '../../ui/button.js';
import { useTypedText } from '../../ui/data-input.js';
import { numberAttributes, textOf } from '../../ui/json-schema.js';
import { toast } from '../../ui/toasts.js';
import { toneOf, type Problem } from '../checking.js';
import { useEditing, type Editing } from '../editing.js';
import { variablesAt } from '../handler-schemas.js';
import { setMode } from '../text/node-edits.js';
import { DataControl } from './data-control.js';
import { labelOf, NodeContext, problemsAt, useSetter, type FieldProps } from './form.js';
import { Tester } from './tester.js';

/** Choices whose names together are no longer than this are shown side by side. */
const SEGMENTS_LENGTH_MAX = 30;

/** Shows the control for a single value, with its problems. */
export function Control(props: FieldProps): ReactNode {
  const { problems } = useEditing();
  const own = problemsAt(problems, props.path, true);
  if (props.schema.role) return <CodeControl {...props} problems={own} />;
  return (
    <>
      {props.schema.enum ? <Choice {...props} /> : <PlainControl {...props} />}
      <Problems problems={own} />
    </>
  );
}

export function Problems({ problems }: { problems: Problem[] }): ReactNode {
  return problems.map((problem, index) => (
    <p key={index} className="problem" data-tone={toneOf([problem])}>
      {problem.message}
    </p>
  ));
}

export function isText({ schema }: Pick<FieldProps, 'schema'>): boolean {
  const types = Array.isArray(schema.anyOf)
    ? schema.anyOf.map((one) => (one as { type: Json }).type)
    : [schema.type].flat();
  return types[0] === 'string';
}

function PlainControl(props: FieldProps): ReactNode {
  const { id, label, path, schema, value } = props;
  const set = useSetter(props);
  const editing = useEditing();
  const listId = useId();
  // An `<input>` would drop the line breaks of a text.
  const [isProse] = useState(path.at(-1) === 'description' || toText(value ?? '').includes('\n'));
  const common = { id, 'aria-label': label, placeholder: toText(schema.default ?? '') };
  if (schema.type === 'boolean') {
    return (
      <label className="check">
        <input
          id={id}
          type="checkbox"
          checked={value === true}
          onChange={(event) => set(event.target.checked || undefined)}
        />
        {label}
      </label>
    );
  }
  if (schema.type === 'number' || schema.type === 'integer') {
    const onChange = ({ target }: { target: HTMLInputElement }): void =>
      set(target.value === '' ? undefined : target.valueAsNumber);
    return (
      <input
        {...common}
        {...numberAttributes(schema)}
        value={typeof value === 'number' ? value : ''}
        onChange={onChange}
      />
    );
  }
  if (!isText(props)) return <DataControl {...props} />;
  if (isProse) {
    const text = toText(value ?? '');
    return (
      <textarea
        {...common}
        className="prose"
        rows={text.split('\n').length}
        value={text}
        onChange={(event) => set(event.target.value || undefined)}
      />
    );
  }
  const suggestions = suggestionsFor(schema.field ?? path.at(-1), editing);
  return (
    <>
      <input
        {...common}
        list={suggestions && listId}
        autoComplete="off"
        value={toText(value ?? '')}
        onChange={(event) => set(event.target.value || undefined)}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      )}
    </>
  );
}

function suggestionsFor(key: unknown, { catalogue, outline }: Editing): string[] | undefined {
  if (key === 'handler') return Object.keys(catalogue.handlers);
  if (key === 'flow') return catalogue.flows;
  if (key === 'timezone') return Intl.supportedValuesOf('timeZone');
  if (key !== 'fork_ref' && key !== 'loop_ref') return undefined;
  return outline.nodes.filter(({ type }) => `${type}_ref` === key).map(({ id }) => id);
}

function Choice({ id, label, path, schema, value }: FieldProps): ReactNode {
  const { edit } = useEditing();
  const node = use(NodeContext);
  const names = schema.enum as string[];
  const isMode = node && path.length === node.path.length + 1;
  // An entry's mode may follow from its other fields.
  const current = toText(value ?? (isMode ? node.written[path.at(-1)!] : undefined) ?? schema.default ?? '');
  function choose(name: string): void {
    const written = name === schema.default || name === '' ? undefined : name;
    edit((yaml) => (isMode ? setMode(yaml, node, path.at(-1) as string, written) : yaml.set(path, written)));
  }
  if (node && names.join('').length <= SEGMENTS_LENGTH_MAX) {
    return (
      <Segments
        label={label}
        value={current}
        options={names.map((name) => ({ value: name, text: labelOf(name) }))}
        onChange={choose}
      />
    );
  }
  return (
    <select id={id} aria-label={label} value={current} onChange={(event) => choose(event.target.value)}>
      {[...new Set([...names, current])].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function CodeControl(props: FieldProps & { problems: Problem[] }): ReactNode {
  const { label, schema, value, problems } = props;
  const { outline, locked, catalogue } = useEditing();
  const mayTest = useSession().can('admin');
  const node = use(NodeContext);
  const role = schema.role as unknown as Role;
  const variables = useMemo(() => variablesAt(outline, catalogue.handlers, node?.id, role.inside), [outline]);
  const isAnyValue = schema.type === undefined && schema.anyOf === undefined;
  const [text, setText] = useTypedText(
    value,
    useSetter(props),
    (given) => (isAnyValue ? valueText(given) : toText(given ?? '')),
    (typed) => ({ value: typed === '' ? schema.when_empty : isAnyValue ? readValue(typed) : readScalar(typed, props) }),
  );
  return (
    <ExpressionInput
      key={String(locked)}
      label={label}
      role={role}
      value={text}
      onChange={setText}
      variables={variables}
      problems={problems.map(({ message }) => message)}
      placeholder={
        textOf(schema.placeholder) ?? (role.holds === 'expression' ? 'An expression' : 'Text, with {{ expressions }}')
      }
      tester={mayTest && !role.before && <Tester path={props.path} role={role} node={node} />}
      readOnly={locked}
      sharedHistory
    />
  );
}

/** A number is written without quotes, unless the field takes only text. */
function readScalar(text: string, { schema }: FieldProps): Json {
  if (schema.type === 'string') return text;
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}

/** Text that is JSON stands for that value, so a string that looks like JSON is shown in quotes. */
function valueText(value: Json | undefined): string {
  return typeof value === 'string' && readValue(value) === value ? value : (stringifyJson(value) ?? '');
}

function readValue(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

interface NameInputProps extends Omit<ComponentProps<'input'>, 'onChange'> {
  value: string;
  /** An optional name may be emptied. */
  optional?: boolean;
  /** Gives the reason why a name cannot be used, or false. */
  refuse: (name: string) => string | false;
  onRename: (name: string) => void;
}

/** Edits a name that other parts of the flow refer to. The rename happens on Enter or on blur, not on each key. */
export function NameInput({ value, optional, refuse, onRename, ...rest }: NameInputProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const name = typed?.trim() ?? value;
  const problem = name !== value && (name === '' ? !optional && 'A name cannot be empty.' : refuse(name));
  function finish(): void {
    if (problem) toast(problem, 'danger');
    else if (name !== value) onRename(name);
    setTyped(undefined);
  }
  return (
    <input
      className="mono"
      spellCheck={false}
      aria-invalid={!!problem}
      value={typed ?? value}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={finish}
      onKeyDown={({ key }) => (key === 'Enter' ? finish() : key === 'Escape' && setTyped(undefined))}
      {...rest}
    />
  );
}

import { Plus, X } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { getKey, isJsonObject, type JsonObject, type JsonPath } from '#libs/json';
import { Button, IconButton } from '../../ui/button.js';
import { asSchema } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { freeName } from '../text/node-edits.js';
import { Control, NameInput, Problems } from './controls.js';
import { EntryFields } from './entry-fields.js';
import { NodeContext, problemsAt, type FieldProps } from './form.js';

/** A new entry is named after the mapping that it is added to. */
const NOUNS: Partial<Record<string, string>> = {
  params: 'parameter',
  inputs: 'input',
  state: 'variable',
  outputs: 'output',
};

/** Edits entries whose names the user chooses: parameters, inputs, variables or outputs. */
export function MappingField({ path, schema, value }: FieldProps): ReactNode {
  const { edit, problems } = useEditing();
  const entries = asSchema(value);
  const names = [...new Set([...useRequiredParams(path), ...Object.keys(entries)])];
  const noun = getKey(NOUNS, String(path.at(-1))) ?? 'key';
  const each: JsonObject = schema.role ? { role: schema.role } : asSchema(schema.additionalProperties);
  const add = (): void =>
    edit((yaml) => yaml.set([...path, freeName(noun, (name) => names.includes(name))], each.properties ? {} : ''));

  function entry(name: string, index: number): ReactNode {
    const [own, written] = [[...path, name], getKey(entries, name)];
    return (
      <li key={index} className="item">
        <div className="row">
          <NameInput
            aria-label={`Name of ${noun} ${index + 1}`}
            value={name}
            readOnly={written === undefined}
            refuse={(other) => Object.hasOwn(entries, other) && `Another ${noun} is ${other} already.`}
            onRename={(other) => edit((yaml) => yaml.renameKey(own, other))}
          />
          {written === undefined ? (
            <span className="hint">required</span>
          ) : (
            <IconButton icon={X} label={`Remove ${name}`} onClick={() => edit((yaml) => yaml.set(own, undefined))} />
          )}
        </div>
        {each.properties ? (
          <>
            <EntryFields path={own} schema={each} value={written} label={name} />
            <Problems problems={problemsAt(problems, own, false)} />
          </>
        ) : schema.role && isJsonObject(written) ? (
          <MappingField path={own} schema={schema} value={written} label={name} />
        ) : (
          <Control path={own} schema={each} value={written} label={`Value of ${name}`} />
        )}
      </li>
    );
  }

  return (
    <>
      {names.length > 0 && <ol className="stack tight items">{names.map(entry)}</ol>}
      <Button icon={Plus} onClick={add}>
        Add {/^[aeiou]/.test(noun) ? 'an' : 'a'} {noun}
      </Button>
    </>
  );
}

/** Gives the handler's required parameters if `path` is a call's `params`. They get a row before they have a value. */
function useRequiredParams(path: JsonPath): string[] {
  const { handlers } = useEditing().catalogue;
  const node = use(NodeContext);
  if (!node || path.indexOf('params') !== path.length - 1) return [];
  const { handler } = path.slice(node.path.length, -1).reduce((call, key) => asSchema(call[key]), node.written);
  return (typeof handler === 'string' && getKey(handlers, handler)?.required) || [];
}

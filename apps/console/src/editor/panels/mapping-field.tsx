import { Plus, X } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { getKey, isJsonObject, type JsonObject, type JsonPath } from '#libs/json';
import { Button, IconButton } from '../../ui/button.js';
import { Hint } from '../../ui/field.js';
import { asSchema, hintOf } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { fieldsIn, paramsOf, type Part } from '../handler-schemas.js';
import { freeName } from '../text/node-edits.js';
import { renameKey } from '../text/rename.js';
import { Control, NameInput, Problems } from './controls.js';
import { EntryFields } from './entry-fields.js';
import { NodeContext, problemsAt, type FieldProps } from './form.js';
import { ParamControl } from './param-control.js';

/** A new entry is named after the mapping that it is added to. */
const NOUNS: Partial<Record<string, string>> = {
  params: 'parameter',
  inputs: 'input',
  state: 'variable',
  set: 'variable',
  outputs: 'output',
};

interface MappingProps extends FieldProps {
  /** The handler declares this schema for the mapping. Its fields get rows before they have values. */
  declared?: Part;
}

/** Edits entries whose names the user chooses: parameters, inputs, variables or outputs. */
export function MappingField({ path, schema, value, declared }: MappingProps): ReactNode {
  const { edit, outline, problems } = useEditing();
  const entries = asSchema(value);
  const params = useParams(path);
  const part = declared ?? params;
  const fields = new Map((part ? fieldsIn(part) : []).map((field) => [field.name, field]));
  const names = [...new Set([...fields.keys(), ...Object.keys(entries)])];
  const noun = getKey(NOUNS, String(path.at(-1))) ?? 'key';
  const each: JsonObject = schema.role ? { role: schema.role } : asSchema(schema.additionalProperties);
  const add = (): void =>
    edit((yaml) => yaml.set([...path, freeName(noun, (name) => names.includes(name))], each.properties ? {} : ''));

  function refuse(name: string): string | false {
    // A variable that is written but not declared would become one with this.
    const isWritten =
      path[0] === 'state' && outline.scope.nodes.some((node) => node.assignments?.some((one) => one.name === name));
    return (isWritten || Object.hasOwn(entries, name)) && `Another ${noun} is ${name} already.`;
  }

  function entry(name: string, index: number): ReactNode {
    const [own, written, field] = [[...path, name], getKey(entries, name), fields.get(name)];
    const control = { path: own, schema: each, value: written, label: `Value of ${name}` };
    const hint = field && hintOf(field.schema);
    return (
      <li key={index} className="item">
        <div className="row">
          <NameInput
            aria-label={`Name of ${noun} ${index + 1}`}
            value={name}
            readOnly={written === undefined}
            refuse={refuse}
            onRename={(other) => edit((yaml) => renameKey(yaml, outline, own, other))}
          />
          {field?.required && <span className="hint">required</span>}
          {written !== undefined && (
            <IconButton icon={X} label={`Remove ${name}`} onClick={() => edit((yaml) => yaml.set(own, undefined))} />
          )}
        </div>
        {each.properties ? (
          <>
            <EntryFields {...control} label={name} />
            <Problems problems={problemsAt(problems, own, false)} />
          </>
        ) : schema.role && isJsonObject(written) ? (
          <MappingField path={own} schema={schema} value={written} label={name} declared={field} />
        ) : field ? (
          <ParamControl {...control} declared={field.schema} />
        ) : (
          <Control {...control} schema={{ ...each, when_empty: '' }} />
        )}
        {hint && <Hint text={hint} />}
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

/** Gives the schema of the handler's parameters, if `path` is a call's `params`. */
function useParams(path: JsonPath): Part | undefined {
  const { handlers } = useEditing().catalogue;
  const node = use(NodeContext);
  if (!node || path.indexOf('params') !== path.length - 1) return undefined;
  return paramsOf(
    handlers,
    path.slice(node.path.length, -1).reduce((call, key) => asSchema(call[key]), node.written).handler,
  );
}

import { Plus, X } from 'lucide-react';
import { use, useState, type ReactNode } from 'react';
import { getKey, isJsonObject, type JsonObject, type JsonPath } from '#libs/json';
import { IconButton } from '../../ui/button.js';
import { Field, Hint } from '../../ui/field.js';
import { asSchema, propertiesOf, textOf, type Property } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { Control, Problems } from './controls.js';
import { labelOf, NodeContext, problemsAt, type FieldProps } from './form.js';
import { ItemName } from './item-name.js';
import { ListField } from './list-field.js';
import { MappingField } from './mapping-field.js';

interface FieldsProps {
  path: JsonPath;
  properties: Property[];
  value: JsonObject;
}

/** Shows the fields of a mapping by their schemas, except those that the node's mode does not use. */
export function Fields({ path, properties, value }: FieldsProps): ReactNode {
  const node = use(NodeContext);
  return properties.map(({ name, schema }) => {
    const written = getKey(value, name) ?? undefined;
    if (written === undefined && node?.idle.includes(name)) return null;
    const label = labelOf(textOf(schema.field) ?? name);
    return <AnyField key={name} path={[...path, name]} schema={schema} value={written} label={label} />;
  });
}

/** Shows the main fields and folds the rest away. A field that had a value when the panel opened counts as main. */
export function FoldedFields({
  isMain,
  ...props
}: FieldsProps & { isMain: (property: Property) => boolean }): ReactNode {
  const node = use(NodeContext);
  const [given] = useState(() => Object.keys(props.value));
  const main = props.properties.filter((property) => isMain(property) || given.includes(property.name));
  const rest = props.properties.filter((property) => !main.includes(property));
  const names = rest
    .filter(({ name }) => !node?.idle.includes(name))
    .map(({ name }) => labelOf(name).replace(/ \(.*/, ''));
  return (
    <>
      <Fields {...props} properties={main} />
      {rest.length > 0 && (
        <details className="more">
          <summary className="clip">
            <strong>More</strong> <span className="muted">{names.join(', ').toLowerCase()}</span>
          </summary>
          <div className="stack">
            <Fields {...props} properties={rest} />
          </div>
        </details>
      )}
    </>
  );
}

function AnyField(props: FieldProps): ReactNode {
  const { path, schema, label } = props;
  const node = use(NodeContext);
  const { problems } = useEditing();
  const hint = textOf(schema.description);
  if (node && String(path) === String([...node.path, 'as'])) {
    return (
      <Field label={label} hint={hint}>
        {(id) => (
          <>
            <ItemName {...props} id={id} />
            <Problems problems={problemsAt(problems, path, false)} />
          </>
        )}
      </Field>
    );
  }
  if (schema.properties) return <Group {...props} />;
  const Collection = asSchema(schema.items).properties
    ? ListField
    : schema.type === 'object' && (schema.role || isJsonObject(schema.additionalProperties))
      ? MappingField
      : undefined;
  if (Collection) {
    return (
      <Section {...props}>
        <Collection {...props} />
      </Section>
    );
  }
  if (schema.type === 'boolean') {
    return (
      <div className="field">
        <Control {...props} />
        {hint && <Hint text={hint} />}
      </div>
    );
  }
  return (
    <Field label={label} hint={hint}>
      {(id) => <Control {...props} id={id} />}
    </Field>
  );
}

function Section({
  path,
  schema,
  label,
  action,
  children,
}: FieldProps & { action?: ReactNode; children: ReactNode }): ReactNode {
  const { problems } = useEditing();
  return (
    <section className="stack tight" aria-label={label}>
      <div className="row">
        <div className="grow">
          <h3>{label}</h3>
          <Hint text={textOf(schema.description) ?? ''} />
        </div>
        {action}
      </div>
      <Problems problems={problemsAt(problems, path, false)} />
      {children}
    </section>
  );
}

/** Shows fields that are added and removed together, such as a step's `retry`. */
function Group(props: FieldProps): ReactNode {
  const { path, schema, value, label } = props;
  const { edit } = useEditing();
  const isThere = value !== undefined;
  const toggle = (): void => edit((yaml) => yaml.set(path, isThere ? undefined : {}));
  const action = (
    <IconButton
      icon={isThere ? X : Plus}
      label={`${isThere ? 'Remove' : 'Add'} ${label.toLowerCase()}`}
      onClick={toggle}
    />
  );
  const properties = propertiesOf(schema);
  return (
    <Section {...props} action={action}>
      {isThere && (
        <div className="group stack">
          <FoldedFields
            path={path}
            properties={properties}
            value={asSchema(value)}
            isMain={(property) => property.required || properties.indexOf(property) < 3}
          />
        </div>
      )}
    </Section>
  );
}

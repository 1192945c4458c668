import { GripVertical, Plus, X } from 'lucide-react';
import { use, useRef, useState, type ReactNode } from 'react';
import { toText } from '#libs/expression';
import type { JsonObject } from '#libs/json';
import { Button, IconButton } from '../../ui/button.js';
import { asSchema, propertiesOf } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { rewriteEdges } from '../text/edge-edits.js';
import { freeName } from '../text/node-edits.js';
import type { YamlEdit } from '../text/yaml-edit.js';
import { Control, isText, NameInput, Problems } from './controls.js';
import { labelOf, NodeContext, problemsAt, type FieldProps } from './form.js';

const STEPS: Partial<Record<string, number>> = { ArrowUp: -1, ArrowDown: 1 };

/** Edits a branch's cases, a `set_vars` node's assignments or a start's schedules. An item's first field heads it. */
export function ListField({ path, schema, value }: FieldProps): ReactNode {
  const { edit, problems } = useEditing();
  const node = use(NodeContext)!;
  const list = useRef<HTMLOListElement>(null);
  const [dragged, setDragged] = useState<{ from: number; to: number }>();
  const items = (Array.isArray(value) ? value : []).map(asSchema);
  const [key, ...others] = propertiesOf(asSchema(schema.items));
  const isCases = node.type === 'branch';
  const isSchedules = node.type === 'start';
  const noun = isCases ? 'case' : isSchedules ? 'schedule' : 'assignment';
  const names = items.map((item, index) => toText(item[key!.name] ?? (node.entry ? index + 1 : '')));

  function move(from: number, to: number): void {
    if (to < 0 || to >= items.length || to === from) return;
    edit((yaml) => yaml.move(path, from, to));
    list.current!.querySelectorAll<HTMLElement>('.grip')[to]!.focus();
  }
  /** Renames a case together with its edges. Without a name, it removes the case and its edges. */
  function setName(yaml: YamlEdit, index: number, name: string | undefined): void {
    yaml.set(name === undefined ? [...path, index] : [...path, index, key!.name], name);
    rewriteEdges(yaml, (edge) => {
      if (edge.from !== node.id || edge.outcome !== `case:${names[index]}`) return [edge];
      return name === undefined ? [] : [{ ...edge, outcome: `case:${name}` }];
    });
  }
  function add(): void {
    const first = isSchedules ? '0 2 * * *' : freeName(isCases ? 'case' : 'value', (name) => names.includes(name));
    edit((yaml) => yaml.insert(path, { [key!.name]: first, ...(node.entry && { then: [] }) }));
  }

  function row(item: JsonObject, index: number): ReactNode {
    const title = `${noun} ${index + 1}`;
    const shown = others.filter(({ name }) => !node.idle.includes(name) || item[name] !== undefined);
    const control = ({ name, schema: inner }: (typeof shown)[number]): ReactNode => (
      <Control
        key={name}
        path={[...path, index, name]}
        schema={{ default: name, ...inner }}
        value={item[name]}
        label={`${labelOf(name)} of ${title}`}
      />
    );
    const beside = shown.filter((property) => !isSchedules && isText(property) && !property.schema.role);
    return (
      <li
        key={index}
        className="item"
        data-drop={
          dragged?.to === index && dragged.from !== index ? (dragged.from < index ? 'below' : 'above') : undefined
        }
        onDragOver={(event) => {
          if (!dragged) return;
          event.preventDefault();
          if (dragged.to !== index) setDragged({ ...dragged, to: index });
        }}
        onDropCapture={(event) => {
          if (!dragged) return;
          event.stopPropagation();
          event.preventDefault();
          move(dragged.from, index);
        }}
      >
        <div className="row">
          <button
            type="button"
            className="grip"
            draggable
            aria-label={`Move ${title}`}
            title="Drag to reorder, or use the arrow keys"
            onDragStart={({ dataTransfer, currentTarget }) => {
              dataTransfer.setData('application/x-eddy-item', title);
              dataTransfer.setDragImage(currentTarget.closest('li')!, 16, 20);
              setDragged({ from: index, to: index });
            }}
            onDragEnd={() => setDragged(undefined)}
            onKeyDown={(event) => {
              if (STEPS[event.key]) event.preventDefault();
              move(index, index + (STEPS[event.key] ?? 0));
            }}
          >
            <GripVertical size={14} />
          </button>
          {isSchedules ? (
            control(key!)
          ) : (
            <NameInput
              aria-label={`${labelOf(key!.name)} of ${title}`}
              value={names[index]!}
              refuse={(name) => isCases && names.includes(name) && `Another case is ${name} already.`}
              onRename={(name) => edit((yaml) => setName(yaml, index, name))}
            />
          )}
          {beside.map(control)}
          <IconButton
            icon={X}
            label={`Remove ${title}`}
            onClick={() => edit((yaml) => setName(yaml, index, undefined))}
          />
        </div>
        {shown.map(
          (property) =>
            !beside.includes(property) && (
              <div key={property.name} className="labelled">
                <span>{property.name === 'expr' ? '=' : property.name}</span>
                <div className="stack tight">{control(property)}</div>
              </div>
            ),
        )}
        <Problems
          problems={[[], [key!.name]].flatMap((below) => problemsAt(problems, [...path, index, ...below], false))}
        />
      </li>
    );
  }

  return (
    <>
      <ol ref={list} className="stack tight items">
        {items.map(row)}
      </ol>
      <Button icon={Plus} onClick={add}>
        Add {noun === 'assignment' ? 'an' : 'a'} {noun}
      </Button>
    </>
  );
}

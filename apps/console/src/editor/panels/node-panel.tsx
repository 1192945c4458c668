import { CircleDot, Trash2, X } from 'lucide-react';
import { useMemo, type KeyboardEvent, type ReactNode } from 'react';
import { END, entryFormSchema, formSchema, NAME, NODE_TYPES, variablesInScope } from '#libs/flow';
import { lookOf } from '../../canvas/node-looks.js';
import { TypeIcon } from '../../canvas/nodes.js';
import type { Shape } from '../../canvas/shapes.js';
import { Button, IconButton } from '../../ui/button.js';
import { Field, Hint } from '../../ui/field.js';
import { propertiesOf } from '../../ui/json-schema.js';
import { Notice } from '../../ui/states.js';
import { toneOf } from '../checking.js';
import { parkNode, remove } from '../commands.js';
import { useEditing } from '../editing.js';
import { NEW_ENTRIES } from '../nested/new-entries.js';
import { isParked, unpark } from '../text/parking.js';
import { renameNodes } from '../text/rename.js';
import { Connections, DataEdges } from './connections.js';
import { Control, NameInput } from './controls.js';
import { Branches, KindChoice } from './entry-parts.js';
import { FoldedFields } from './fields.js';
import { NodeContext } from './form.js';
import { SidePanel } from './side-panel.js';

/** These fields are in the panel's heading, or are set on the canvas. */
const SHOWN_ELSEWHERE = ['type', 'id', 'label', 'position', 'size', 'scope_id', 'parked'];

/** These optional fields are always shown, because most nodes of their type use them. */
const COMMON = [
  'params',
  'trigger',
  'branch_mode',
  'as',
  'collect',
  'max_iterations',
  'max_parallel_iterations',
  'parallel_failure_policy',
  'on_body_failure',
  'on_item_error',
  'mode',
  'on_failure',
  'prompt',
  'correlation',
  'timezone',
  'outcome',
  'fail',
  'if',
];

export function NodePanel({ shape }: { shape: Shape }): ReactNode {
  const editing = useEditing();
  const { outline, picture, problems, locked, edit, select, breakpoints, toggleBreakpoint } = editing;
  const { node } = shape;
  const { id, type, path, entry } = node;
  const { written } = entry ?? node;
  const isNested = outline.kind === 'nested';
  const all = useMemo(
    () => propertiesOf(entry ? entryFormSchema(entry.kind) : type ? formSchema(type) : {}),
    [type, entry?.kind],
  );
  const properties = all.filter(({ name }) => !SHOWN_ELSEWHERE.includes(name));
  const isOnAField = (key: unknown): boolean => key === 'fork' || properties.some(({ name }) => name === key);
  const general = problems.filter((problem) =>
    problem.node === id ? !isOnAField(problem.path?.[path.length]) : problem.node === shape.end,
  );

  function refuse(name: string): string | false {
    if (!NAME.test(name)) return 'An id is letters, digits and "_", and does not start with a digit.';
    return (name === END || picture.of(name) !== undefined) && `The id ${name} is taken.`;
  }
  function rename(name: string): void {
    const names = new Map([[id, name]]);
    if (shape.end === `${id}_end` && !picture.of(`${name}_end`)) names.set(shape.end, `${name}_end`);
    edit((yaml) => renameNodes(yaml, outline, names));
    select([name]);
    if (breakpoints.includes(id)) toggleBreakpoint(name);
  }

  function leaveOnEscape({ key, defaultPrevented }: KeyboardEvent): void {
    if (key !== 'Escape' || defaultPrevented) return;
    // The focus moves only after the field has reset itself, so that its blur does not rename the node.
    setTimeout(() => document.querySelector<HTMLElement>('.react-flow__node.selected')?.focus());
  }

  return (
    <NodeContext value={node}>
      <SidePanel aria-label="Node" onKeyDown={leaveOnEscape}>
        <header>
          <TypeIcon type={type} />
          <h2 className="grow">{entry ? NEW_ENTRIES[entry.kind].name : lookOf(type).name}</h2>
          <IconButton
            icon={CircleDot}
            label="Pause before this node"
            aria-pressed={breakpoints.includes(id)}
            onClick={() => toggleBreakpoint(id)}
          />
          <IconButton
            icon={Trash2}
            label="Delete the node"
            disabled={locked || (isNested && !entry)}
            onClick={() => remove(editing, [id])}
          />
          <IconButton icon={X} label="Close the panel" onClick={() => select([])} />
        </header>
        <div className="side-panel-body">
          <fieldset className="stack" disabled={locked}>
            {type && !entry && <Hint text={NODE_TYPES[type].description} />}
            <div className="pair">
              <Field label="Id">{(own) => <NameInput id={own} value={id} refuse={refuse} onRename={rename} />}</Field>
              <Field label="Label">
                {(own) => (
                  <Control
                    id={own}
                    label="Label"
                    path={[...path, 'label']}
                    schema={{ type: 'string', default: id }}
                    value={written.label}
                  />
                )}
              </Field>
            </div>
            {entry && <KindChoice node={{ ...node, entry }} />}
            {entry?.kind === 'fork' && <Branches node={{ ...node, entry }} />}
            <FoldedFields
              path={path}
              properties={properties}
              value={written}
              isMain={({ name, required }) => required || node.needed.includes(name) || COMMON.includes(name)}
            />
            {shape.children && <IterationNames id={id} />}
            <hr />
            <Connections node={node} />
            {type === 'step' && !isNested && <DataEdges node={node} />}
          </fieldset>
        </div>
        {(general.length > 0 || isParked(node)) && (
          <footer className="stack tight">
            {isParked(node) && (
              <Notice tone="neutral">
                <span className="grow">This node is parked, so runs ignore it.</span>
                {!locked && <Button onClick={() => edit((yaml) => unpark(yaml, outline, id))}>Unpark it</Button>}
              </Notice>
            )}
            {general.map((problem, index) => (
              <Notice key={index} tone={toneOf([problem])}>
                <span className="grow">{problem.message}</span>
                {problem.code === 'unreachable' && problem.node === id && !locked && (
                  <Button onClick={() => parkNode(editing, id)}>Park it</Button>
                )}
              </Notice>
            ))}
          </footer>
        )}
      </SidePanel>
    </NodeContext>
  );
}

/** Shows the names that exist only inside a loop's body. */
function IterationNames({ id }: { id: string }): ReactNode {
  const { scope } = useEditing().outline;
  const inside = variablesInScope(scope, id, true);
  const own = inside.slice(
    0,
    inside.findIndex(({ path }) => path.startsWith('loops.') || path === 'inputs'),
  );
  return (
    <Hint text={`The body can read ${own.map(({ path }) => `\`${path}\``).join(', ')}. The index counts from 0.`} />
  );
}

import { use, type ReactNode } from 'react';
import { iterationNamesAt, NAME, ROOTS } from '#libs/flow';
import { textOf } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { renameItem } from '../text/rename.js';
import { NameInput } from './controls.js';
import { NodeContext, useSetter, type FieldProps } from './form.js';

/** Edits a loop's `as`. The body's expressions follow, and a name that would hide something from them is refused. */
export function ItemName(props: FieldProps): ReactNode {
  const { edit, outline, picture } = useEditing();
  const { id } = use(NodeContext)!;
  const set = useSetter(props);
  function refuse(name: string): string | false {
    if (!NAME.test(name)) return 'A name is letters, digits and "_", and does not start with a digit.';
    const isTaken = ROOTS.includes(name) || picture.of(name) || iterationNamesAt(outline.scope, id, false).has(name);
    return !!isTaken && `The name ${name} is taken.`;
  }
  function rename(name: string): void {
    if (props.value === undefined) set(name);
    else edit((yaml) => renameItem(yaml, outline, id, name || undefined));
  }
  return <NameInput id={props.id} value={textOf(props.value) ?? ''} optional refuse={refuse} onRename={rename} />;
}

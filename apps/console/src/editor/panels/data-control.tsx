import { use, type ReactNode } from 'react';
import { sameJson } from '#libs/json';
import { dataText, readData, useTypedText } from '../../ui/data-input.js';
import { useEditing } from '../editing.js';
import { NodeContext, useSetter, type FieldProps } from './form.js';

const ROWS_MAX = 10;

/** Edits any value as YAML or JSON. Text that cannot be read is a problem of the flow, so it stops a commit. */
export function DataControl(props: FieldProps): ReactNode {
  const { id, label, path, value } = props;
  const { unread, noteTyped } = useEditing();
  const node = use(NodeContext);
  const [read, setText] = useTypedText(value, useSetter(props), dataText, readData);
  const broken = unread.find((problem) => sameJson(problem.path, path));
  const text = broken?.typed ?? read;
  function type(typed: string): void {
    const reading = readData(typed);
    const message = 'problem' in reading ? reading.problem : undefined;
    noteTyped({ node: node?.id ?? null, path: path.slice(node?.path.length), text: typed, message, old: value });
    if (message === undefined) setText(typed);
  }
  return (
    <textarea
      id={id}
      className="mono"
      aria-label={label}
      aria-invalid={broken !== undefined}
      placeholder="YAML or JSON"
      rows={Math.min(text.split('\n').length, ROWS_MAX)}
      spellCheck={false}
      value={text}
      onChange={(event) => type(event.target.value)}
    />
  );
}

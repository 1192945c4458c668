import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  selectedCompletion,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { setDiagnostics } from '@codemirror/lint';
import { Prec } from '@codemirror/state';
import { EditorView, keymap, placeholder } from '@codemirror/view';
import { Braces, FlaskConical } from 'lucide-react';
import { useEffect, useMemo, useState, type ReactNode } from 'react';
import { lintExpression, type Role, type Variable } from '#libs/flow';
import { IconButton } from '../ui/button.js';
import { SearchList } from '../ui/search-list.js';
import { complete, expressionLanguage, isInCode } from './expression-language.js';
import { useCodeMirror, useLatest } from './use-code-mirror.js';

export interface ExpressionInputProps {
  /** The label is the input's accessible name. */
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** Completion and the picker offer these variables. */
  variables: readonly Variable[];
  /** The default role is a bare expression. */
  role?: Role;
  placeholder?: string;
  /** These problems, such as a name that is out of scope, are shown when the text has no syntax error. */
  problems?: readonly string[];
  /** Enter calls this. Shift+Enter starts a new line. */
  onSubmit?: () => void;
  /** The "Test against a run" button opens this panel. */
  tester?: ReactNode;
  /** With a shared history, the input leaves undo and redo to the editor. */
  sharedHistory?: boolean;
  readOnly?: boolean;
}

const EXPRESSION: Role = { holds: 'expression' };

export function ExpressionInput(props: ExpressionInputProps): ReactNode {
  const { label, value, onChange, variables, role = EXPRESSION, problems = [], tester, readOnly } = props;
  const [open, setOpen] = useState<'picker' | 'tester'>();
  const latest = useLatest(props);
  const { host, view } = useCodeMirror(value, onChange, () => [
    expressionLanguage(role.holds),
    role.holds === 'expression' ? closeBrackets() : [],
    // This comes first, or Enter would go to a completion that only repeats what has been typed.
    Prec.highest(keymap.of([{ key: 'Enter', run: dismissIfComplete }])),
    autocompletion({ override: [(context) => complete(context, role, latest.current.variables)], icons: false }),
    props.sharedHistory ? [] : [history(), keymap.of(historyKeymap)],
    keymap.of([
      { key: 'Tab', run: acceptCompletion },
      { key: 'Enter', run: () => (latest.current.onSubmit?.(), true) },
      { key: 'Shift-Enter', run: (editor) => (editor.dispatch(editor.state.replaceSelection('\n')), true) },
      ...closeBracketsKeymap,
      ...defaultKeymap,
    ]),
    placeholder(props.placeholder ?? ''),
    EditorView.lineWrapping,
    EditorView.editable.of(!readOnly),
    EditorView.contentAttributes.of(() => ({ 'aria-label': latest.current.label })),
  ]);

  const faults = useMemo(() => (value.trim() === '' ? [] : lintExpression(value, role)), [value]);
  useEffect(() => {
    const { state } = view.current!;
    const within = (offset: number): number => Math.min(offset, state.doc.length);
    const marks = faults.map(({ offset, length, message, severity }) => ({
      from: within(offset),
      to: within(offset + length),
      message,
      severity,
    }));
    view.current!.dispatch(setDiagnostics(state, marks));
  }, [faults, label]);

  function insert(path: string): void {
    const editor = view.current!;
    const isBare = isInCode(editor.state.sliceDoc(0, editor.state.selection.main.from), role.holds);
    editor.dispatch(editor.state.replaceSelection(isBare ? path : `{{ ${path} }}`));
    close();
  }
  function close(): void {
    setOpen(undefined);
    view.current!.focus();
  }
  const toggle = (panel: typeof open): object => ({
    'aria-pressed': open === panel,
    onClick: () => setOpen(open === panel ? undefined : panel),
  });

  const messages = faults.length > 0 ? faults.map(({ message }) => message) : problems;
  return (
    <div className="stack tight grow">
      <div className="expression" data-invalid={messages.length > 0 || undefined}>
        <div ref={host} className="grow" />
        <IconButton icon={Braces} label="Insert a variable" {...toggle('picker')} />
        {tester && <IconButton icon={FlaskConical} label="Test against a run" {...toggle('tester')} />}
      </div>
      {messages.map((message) => (
        <p key={message} className="problem">
          {message}
        </p>
      ))}
      {open === 'tester' && <div className="expression-panel stack tight">{tester}</div>}
      {open === 'picker' && (
        <div ref={bringIntoView} className="expression-panel stack tight">
          <SearchList
            label="Search variables"
            items={variables}
            textOf={({ path }) => path}
            onPick={({ path }) => insert(path)}
            onEscape={close}
          >
            {({ path, description }) => (
              <span className="grow">
                <code className="code-name">{path}</code>
                <p className="hint">{description}</p>
              </span>
            )}
          </SearchList>
        </div>
      )}
    </div>
  );
}

/** Closes the completions if the chosen one has been typed in full. The key then goes on to its next use. */
function dismissIfComplete(editor: EditorView): false {
  const { state } = editor;
  const label = selectedCompletion(state)?.label;
  if (label !== undefined && state.sliceDoc(0, state.selection.main.head).endsWith(label)) closeCompletion(editor);
  return false;
}

function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' });
}

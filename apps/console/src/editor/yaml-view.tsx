import { defaultKeymap, indentWithTab } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import { lintGutter, setDiagnostics } from '@codemirror/lint';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view';
import { useEffect, type ReactNode } from 'react';
import { useCodeMirror } from '../code/use-code-mirror.js';
import type { Verdict } from './checking.js';

interface YamlViewProps {
  text: string;
  verdict: Verdict;
  /** The view scrolls to this line each time that it gets a new object. */
  focus: { line: number } | undefined;
  readOnly: boolean;
  onChange: (text: string) => void;
}

export function YamlView({ text, verdict, focus, readOnly, onChange }: YamlViewProps): ReactNode {
  const { host, view } = useCodeMirror(text, onChange, () => [
    yaml(),
    lineNumbers(),
    lintGutter(),
    highlightActiveLine(),
    keymap.of([indentWithTab, ...defaultKeymap]),
    EditorState.readOnly.of(readOnly),
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ 'aria-label': 'YAML' }),
  ]);

  useEffect(() => {
    const { state } = view.current!;
    if (verdict.text !== text) return;
    const marks = verdict.problems
      .filter((problem) => !('typed' in problem))
      .map(({ line, column, severity, message }) => {
        const { from, to } = state.doc.line(Math.min(line ?? 1, state.doc.lines));
        return { from: Math.min(from + (column ?? 1) - 1, to), to, severity, message };
      });
    view.current!.dispatch(setDiagnostics(state, marks));
  }, [verdict]);

  useEffect(() => {
    if (!focus) return;
    const { doc } = view.current!.state;
    const anchor = doc.line(Math.min(focus.line, doc.lines)).from;
    view.current!.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
  }, [focus]);

  return <aside ref={host} className="side-panel yaml-view" />;
}

import '../styles/code.css';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Annotation, EditorState, type Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { useLayoutEffect, useRef, type RefObject } from 'react';

const COLOURS = HighlightStyle.define([
  { tag: tags.string, class: 'code-string' },
  { tag: [tags.number, tags.atom], class: 'code-literal' },
  { tag: [tags.keyword, tags.function(tags.name)], class: 'code-keyword' },
  { tag: [tags.variableName, tags.definition(tags.propertyName)], class: 'code-name' },
  { tag: tags.comment, class: 'code-comment' },
]);

const fromOutside = Annotation.define<true>();

/** Keeps the value of the latest render, for callbacks that are made once. */
export function useLatest<Value>(value: Value): RefObject<Value> {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** Makes a CodeMirror view in `host` that follows `value`. Its extensions are made once. */
export function useCodeMirror(
  value: string,
  onChange: (text: string) => void,
  extensions: () => Extension,
): { host: RefObject<HTMLDivElement | null>; view: RefObject<EditorView | null> } {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const report = useLatest(onChange);

  useLayoutEffect(() => {
    const reporter = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((one) => one.annotation(fromOutside))) report.current(state.doc.toString());
    });
    const state = EditorState.create({ doc: value, extensions: [extensions(), syntaxHighlighting(COLOURS), reporter] });
    const made = new EditorView({ state, parent: host.current! });
    view.current = made;
    return () => made.destroy();
  }, []);

  useLayoutEffect(() => {
    const shown = view.current!.state.doc.toString();
    if (shown !== value)
      view.current!.dispatch({ changes: differenceOf(shown, value), annotations: fromOutside.of(true) });
  }, [value]);

  return { host, view };
}

/** Only the part that differs is replaced, so the cursor and the scroll position stay. */
function differenceOf(before: string, after: string): { from: number; to: number; insert: string } {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { from: head, to: before.length - tail, insert: after.slice(head, after.length - tail) };
}

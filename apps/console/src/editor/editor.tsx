import { useMemo, useRef, useState, type ReactNode } from 'react';
import { outlineFlow } from '#libs/flow';
import { usePicture } from '../canvas/picture.js';
import { useSession } from '../shell/session.js';
import { Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { useChecked, type Catalogue, type Problem, type Reading } from './checking.js';
import type { Drafts } from './drafts.js';
import { EditingContext, type Editing } from './editing.js';
import { EditorCanvas } from './editor-canvas.js';
import { OtherDrafts } from './other-drafts.js';
import { NodePicker, Palette } from './palette.js';
import { NodePanel } from './panels/node-panel.js';
import { SettingsPanel } from './panels/settings-panel.js';
import { StatusBar } from './status-bar.js';
import type { Destination } from './text/node-edits.js';
import type { Edition } from './text/text-history.js';
import { YamlEdit } from './text/yaml-edit.js';
import { Toolbar, type Side } from './toolbar.js';
import { useWorkingCopy } from './use-working-copy.js';
import { YamlView } from './yaml-view.js';

export interface EditorProps {
  name: string;
  first: Edition;
  drafts: Drafts;
  catalogue: Catalogue;
}

const NOTHING: Reading = { value: null, outline: outlineFlow(null), locate: () => undefined };

/** The text is the one source of truth: the canvas and the panels are drawn from it, and change only it. */
export function Editor({ name, first, drafts, catalogue }: EditorProps): ReactNode {
  const mayCommit = useSession().can('admin');
  const copy = useWorkingCopy(name, first, drafts);
  const { text, history } = copy;
  const { reading, verdict } = useChecked(name, text, catalogue);
  // While the YAML is half typed, the canvas keeps what it last showed.
  const lastRead = useRef(NOTHING);
  const shown = (lastRead.current = reading ?? lastRead.current);
  const { outline, locate } = shown;
  const picture = usePicture(outline);
  // The canvas writes nodes and edges, which a nested flow and a pipeline do not have.
  const isTextOnly = outline.kind !== 'graph';

  const [chosen, setChosen] = useState<readonly string[]>([]);
  const [marked, setMarked] = useState<readonly string[]>([]);
  const selection = useMemo(() => [...new Set(chosen.flatMap((id) => picture.of(id)?.id ?? []))], [chosen, picture]);
  const breakpoints = useMemo(() => marked.filter(picture.of), [marked, picture]);
  const [side, setSide] = useState<Side>(isTextOnly || !reading ? 'yaml' : undefined);
  const [focus, setFocus] = useState<{ line: number }>();
  const [destination, offerNodes] = useState<Destination>();

  function select(ids: readonly string[]): void {
    setChosen(ids);
    const shape = picture.of(ids.at(-1) ?? '');
    if (shape) setFocus(locate(shape.node.path));
    if (ids.length > 0 && side === 'settings') setSide(undefined);
    if (shape && isTextOnly) setSide('yaml');
  }

  function show({ node, line, path }: Problem): void {
    const isOnCanvas = reading && node !== null && picture.of(node);
    select(isOnCanvas ? [node] : []);
    if (!isOnCanvas && side !== 'yaml') setSide(path && !isTextOnly ? 'settings' : 'yaml');
    if (line !== null) setFocus({ line });
  }

  const lastEdit = useRef<{ yaml: YamlEdit; text: string }>(undefined);
  const locked = !mayCommit || isTextOnly || !reading;
  const editing: Editing = {
    ...shown,
    name,
    text,
    picture,
    catalogue,
    problems: verdict.problems,
    locked,
    selection,
    select,
    offerNodes,
    breakpoints,
    toggleBreakpoint: (id) =>
      setMarked((ids) => (ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id])),
    edit(change, place) {
      if (locked) return;
      try {
        const last = lastEdit.current;
        const yaml = last?.text === history.get().text ? last.yaml : new YamlEdit(history.get().text);
        change(yaml);
        lastEdit.current = { yaml, text: yaml.text };
        history.record(lastEdit.current.text, place);
      } catch (error) {
        lastEdit.current = undefined;
        toast((error as Error).message, 'danger');
      }
    },
  };
  const selected = selection.length === 1 ? picture.of(selection[0]!) : undefined;

  return (
    <EditingContext value={editing}>
      <div className="workspace">
        <Toolbar copy={copy} side={side} onSide={setSide} onProblem={show} />
        {mayCommit && <OtherDrafts copy={copy} />}
        {mayCommit && !isTextOnly && <Palette />}
        {!reading && (
          <Notice tone="warning">The YAML cannot be read, so the canvas is locked until it is fixed.</Notice>
        )}
        <div className="editor-body">
          <EditorCanvas room={side === 'yaml'} />
          {side === 'yaml' && (
            <YamlView
              text={text}
              verdict={verdict}
              focus={focus}
              readOnly={!mayCommit}
              onChange={(typed) => history.record(typed, 'yaml')}
            />
          )}
          {side === 'settings' && <SettingsPanel onClose={() => setSide(undefined)} />}
          {side === undefined && selected && !isTextOnly && (
            <NodePanel key={selected.node.path.join()} shape={selected} />
          )}
        </div>
        <StatusBar verdict={verdict} onPick={show} />
      </div>
      {destination && <NodePicker destination={destination} onClose={() => offerNodes(undefined)} />}
    </EditingContext>
  );
}

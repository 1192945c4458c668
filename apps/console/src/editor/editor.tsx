import { useMemo, useRef, useState, type ReactNode } from 'react';
import { outlineFlow } from '#libs/flow';
import { usePicture } from '../canvas/picture.js';
import { useSession } from '../shell/session.js';
import { Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { useCatalogue, useChecked, type Catalogue, type Problem, type Reading } from './checking.js';
import { ConvertDialog } from './dialogs/convert-dialog.js';
import type { Drafts } from './drafts.js';
import { EditingContext, type Editing, type GraphOffer } from './editing.js';
import { EditorCanvas } from './editor-canvas.js';
import { keepingIds } from './nested/entry-edits.js';
import { OtherDrafts } from './other-drafts.js';
import { NodePicker, Palette } from './palette.js';
import { NodePanel } from './panels/node-panel.js';
import { SettingsPanel, tabOf } from './panels/settings-panel.js';
import { StatusBar } from './status-bar.js';
import type { Destination } from './text/node-edits.js';
import type { Edition } from './text/text-history.js';
import { YamlEdit } from './text/yaml-edit.js';
import { Toolbar, type Side } from './toolbar.js';
import { useUnread } from './use-unread.js';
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
export function Editor({ name, first, drafts, catalogue: known }: EditorProps): ReactNode {
  const catalogue = useCatalogue(known);
  const mayCommit = useSession().can('admin');
  const copy = useWorkingCopy(name, first, drafts);
  const { text, history } = copy;
  const { reading, verdict: checked } = useChecked(name, text, catalogue);
  // While the YAML is half typed, the canvas keeps what it last showed.
  const lastRead = useRef(NOTHING);
  const shown = (lastRead.current = reading ?? lastRead.current);
  const { outline, locate } = shown;
  const picture = usePicture(outline);
  const isTextOnly = outline.kind === 'pipeline';
  const [unread, noteTyped] = useUnread(shown);
  const verdict = useMemo(
    () => (unread.length > 0 ? { ...checked, problems: [...unread, ...checked.problems] } : checked),
    [checked, unread.length > 0 && unread],
  );

  const [chosen, setChosen] = useState<readonly string[]>([]);
  const [marked, setMarked] = useState<readonly string[]>([]);
  const selection = useMemo(() => [...new Set(chosen.flatMap((id) => picture.of(id)?.id ?? []))], [chosen, picture]);
  const breakpoints = useMemo(() => marked.filter(picture.of), [marked, picture]);
  const [side, setSide] = useState<Side>(isTextOnly || !reading ? 'yaml' : undefined);
  const [focus, setFocus] = useState<{ line: number }>();
  const [destination, offerNodes] = useState<Destination>();
  const [graphOffer, offerGraph] = useState<GraphOffer>();
  const [tab, setTab] = useState('general');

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
    if (!isOnCanvas && side !== 'yaml') setSide(path && path[0] !== 'do' && !isTextOnly ? 'settings' : 'yaml');
    if (path && !isOnCanvas) setTab(tabOf(path[0]));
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
    unread,
    noteTyped,
    locked,
    selection,
    select,
    offerNodes,
    offerGraph,
    breakpoints,
    toggleBreakpoint: (id) =>
      setMarked((ids) => (ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id])),
    edit(change, place) {
      if (locked) return;
      try {
        const last = lastEdit.current;
        const yaml = last?.text === history.get().text ? last.yaml : new YamlEdit(history.get().text);
        keepingIds(yaml, outline, change);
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
          {side === 'settings' && <SettingsPanel tab={tab} onTab={setTab} onClose={() => setSide(undefined)} />}
          {side === undefined && selected && !isTextOnly && (
            <NodePanel key={selected.node.path.join()} shape={selected} />
          )}
        </div>
        <StatusBar verdict={verdict} onPick={show} />
      </div>
      {destination && <NodePicker destination={destination} onClose={() => offerNodes(undefined)} />}
      {graphOffer && <ConvertDialog offer={graphOffer} onClose={() => offerGraph(undefined)} />}
    </EditingContext>
  );
}

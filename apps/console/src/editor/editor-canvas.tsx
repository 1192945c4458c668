import { Panel, useReactFlow, type Connection, type OnConnectEnd, type OnNodeDrag } from '@xyflow/react';
import { WandSparkles } from 'lucide-react';
import { useMemo, useRef, type DragEvent, type ReactNode } from 'react';
import type { OutlineEdge } from '#libs/flow';
import { ActionsContext, type CanvasActions } from '../canvas/context.js';
import { HANDLE, outcomeOf, type CanvasEdge, type CanvasNode, type Decoration } from '../canvas/elements.js';
import { Canvas } from '../canvas/flow-canvas.js';
import { CARD, isWithin, type Point } from '../canvas/shapes.js';
import { useLatest } from '../code/use-code-mirror.js';
import { groupBy } from '../group-by.js';
import { Button } from '../ui/button.js';
import { toneOf } from './checking.js';
import { add, copy, link, nextPlace, paste, remove } from './commands.js';
import { useEditing, type Editing } from './editing.js';
import { move, resize } from './graph-commands.js';
import { isInPanelOrDialog, useDocumentEvent, useKeys } from './keys.js';
import { moveTo } from './nested/commands.js';
import { EntryTools } from './nested/entry-tools.js';
import { useEntryDrop } from './nested/use-entry-drop.js';
import { DRAGGED_TYPE, draggedNode } from './palette.js';
import { edgesAt, elementAt, screenPointOf } from './pointer.js';
import { forgetBoxes, frameAt } from './text/node-edits.js';
import { isParked } from './text/parking.js';
import { useFraming } from './use-framing.js';

const SELECTS_MORE = ['Meta', 'Control', 'Shift'];

/** `room` changes when the canvas is given a different share of the window. */
export function EditorCanvas({ room }: { room: unknown }): ReactNode {
  const editing = useEditing();
  const { picture, outline, problems, breakpoints, selection, select, edit, locked, offerNodes } = editing;
  const isNested = outline.kind === 'nested';
  const flow = useReactFlow<CanvasNode, CanvasEdge>();
  const entryDrop = useEntryDrop();
  const host = useRef<HTMLDivElement>(null);
  const pointer = useRef<Point>(undefined);
  useFraming(host, picture, selection.at(-1), room);
  const decorations = useMemo(() => decorationsOf(editing), [problems, breakpoints]);

  const latest = useLatest(editing);
  const actions = useMemo(
    (): CanvasActions => ({
      resize: isNested ? undefined : (id, box) => resize(latest.current, id, box),
      addAfter: (from, outcome) => latest.current.offerNodes({ after: { from, outcome } }),
      insertOn: (after) => latest.current.offerNodes({ after }),
      remove: (edge) => remove(latest.current, [], [edge]),
    }),
    [isNested],
  );

  const selectedEdges = (): OutlineEdge[] =>
    flow.getEdges().flatMap(({ selected, data }) => (selected ? data!.edge : []));
  const removeSelection = !locked && (() => remove(editing, selection, selectedEdges()));
  function offerNext(): void {
    const after = selectedEdges().find(({ kind }) => kind !== 'data');
    offerNodes(after ? { after } : nextPlace(editing));
  }
  useKeys({
    delete: removeSelection,
    backspace: removeSelection,
    n: !locked && offerNext,
    b: () => selection.forEach(editing.toggleBreakpoint),
    e: () => document.querySelector<HTMLElement>('.side-panel :is(input, .cm-content)')?.focus(),
    escape: () => select([]),
    'mod+a': () => select([...picture.all.keys()]),
    'mod+d': !locked && selection.length > 0 && (() => paste(editing, copy(editing))),
  });

  function onCopy(event: ClipboardEvent): void {
    if (isInPanelOrDialog(event) || selection.length === 0 || outline.kind === 'pipeline' || getSelection()?.toString())
      return;
    event.preventDefault();
    event.clipboardData!.setData('text/plain', copy(editing));
    if (event.type === 'cut' && !locked) remove(editing, selection);
  }
  useDocumentEvent('copy', onCopy);
  useDocumentEvent('cut', onCopy);
  useDocumentEvent('paste', (event) => {
    if (locked || isInPanelOrDialog(event)) return;
    const isOverNothing = pointer.current && !elementAt(pointer.current, '.card-node');
    paste(
      editing,
      event.clipboardData!.getData('text/plain'),
      isOverNothing ? flow.screenToFlowPosition(pointer.current!) : undefined,
    );
  });

  function onConnect({ source, sourceHandle, target, targetHandle }: Connection): void {
    const to = targetHandle === HANDLE.end ? picture.of(target)!.end! : target;
    link(editing, { from: source, outcome: outcomeOf(sourceHandle!), to });
  }

  /** An edge that is dropped anywhere on a node connects to it. An edge dropped on empty canvas asks for a new node. */
  const onConnectEnd: OnConnectEnd = (event, { isValid, fromHandle }) => {
    if (isValid || fromHandle?.type !== 'source') return;
    const { x, y } = screenPointOf(event);
    if (!elementAt({ x, y }, '.react-flow')) return;
    const { nodeId: source, id: sourceHandle = null } = fromHandle;
    const target = picture.of(elementAt({ x, y }, '.react-flow__node')?.dataset.id ?? '');
    const isEnd = elementAt({ x, y }, '.dock.end') !== null;
    if (target && (isEnd || !isWithin(picture.of(source), target))) {
      if (target.node.type !== 'start')
        onConnect({ source, sourceHandle, target: target.id, targetHandle: isEnd ? HANDLE.end : null });
    } else if (!target || target.children) {
      const point = flow.screenToFlowPosition({ x, y });
      const place = { position: { x: point.x, y: point.y - CARD.head / 2 }, frame: target?.id };
      const staysTidy = picture.automatic && (target !== undefined || picture.of(source)!.parent === undefined);
      offerNodes({ after: { from: source, outcome: outcomeOf(sourceHandle!) }, ...(!staysTidy && place) });
    }
  };

  const onEntriesDropped: OnNodeDrag<CanvasNode> = (event, _, nodes) => {
    const place = entryDrop.drop(event, nodes);
    if (place)
      moveTo(
        editing,
        nodes.map(({ id }) => id),
        place,
      );
  };

  function onDragOver(event: DragEvent): void {
    if (!event.dataTransfer.types.includes(DRAGGED_TYPE)) return;
    event.preventDefault();
    if (isNested) entryDrop.hover(event);
  }

  function onDrop(event: DragEvent): void {
    const node = draggedNode(event, outline);
    if (!node) return;
    event.preventDefault();
    if (isNested) return add(editing, node, { place: entryDrop.drop(event) });
    const screen = screenPointOf(event);
    const point = flow.screenToFlowPosition(screen);
    const frame = frameAt(picture, picture.boxes, point);
    const intoEmptyBody = frame && !frame.main!.wired ? { from: frame.id, outcome: frame.main!.outcome } : undefined;
    const after = edgesAt(flow, screen).find(({ kind }) => kind !== 'data') ?? intoEmptyBody;
    const position = { x: point.x - CARD.width / 2, y: point.y - CARD.head / 2 };
    add(editing, node, after && picture.automatic ? { after } : { after, position, frame: frame?.id });
  }

  return (
    <div
      ref={host}
      className={locked ? 'grow' : 'grow editing'}
      onPointerMove={({ clientX: x, clientY: y }) => (pointer.current = { x, y })}
      onPointerLeave={() => (pointer.current = undefined)}
      onDragOver={onDragOver}
      onDragLeave={entryDrop.leave}
      onDrop={onDrop}
    >
      <ActionsContext value={locked ? undefined : actions}>
        <Canvas
          picture={picture}
          decorations={decorations}
          selection={selection}
          onSelection={select}
          // An entry has no position of its own, and selecting it anew puts it back in its place.
          onMoved={(positions) => (isNested ? select([...positions.keys()]) : move(editing, positions))}
          onNodeDrag={isNested ? (event, _, nodes) => entryDrop.hover(event, nodes) : undefined}
          onNodeDragStop={isNested ? onEntriesDropped : undefined}
          onConnect={onConnect}
          onConnectEnd={onConnectEnd}
          nodesDraggable={!locked}
          nodesConnectable={!locked}
          edgesFocusable={!locked}
          selectNodesOnDrag={false}
          multiSelectionKeyCode={SELECTS_MORE}
          connectionRadius={28}
        >
          {!locked && !picture.automatic && (
            <Panel position="top-left" className="floating">
              <Button
                variant="quiet"
                icon={WandSparkles}
                title="Forget the positions, and lay the flow out automatically"
                onClick={() => edit((yaml) => forgetBoxes(yaml, outline.nodes))}
              >
                Tidy up
              </Button>
            </Panel>
          )}
          {!locked && selection.some((id) => picture.of(id)!.node.entry) && <EntryTools />}
          {entryDrop.hint && (
            <Panel position="bottom-center" className="floating drop-hint" role="status">
              {entryDrop.hint}
            </Panel>
          )}
          {!locked && !entryDrop.hint && outline.nodes.length < 2 && (
            <Panel position="bottom-center" className="muted">
              Click a node type above or drag it here. <kbd>N</kbd> searches types and handlers.
            </Panel>
          )}
        </Canvas>
      </ActionsContext>
    </div>
  );
}

function decorationsOf({ outline, problems, breakpoints }: Editing): Map<string, Decoration> {
  const decorations = new Map<string, Decoration>(
    outline.nodes.filter(isParked).map(({ id }) => [id, { badge: 'parked' }]),
  );
  for (const id of breakpoints) decorations.set(id, { ...decorations.get(id), breakpoint: true });
  for (const [id, own] of groupBy(problems, ({ node }) => node ?? '')) {
    decorations.set(id, {
      ...decorations.get(id),
      problems: { tone: toneOf(own), messages: own.map(({ message }) => message) },
    });
  }
  return decorations;
}

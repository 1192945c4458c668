import '@xyflow/react/dist/base.css';
import '../styles/canvas.css';
import {
  Background,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type OnEdgesChange,
  type OnNodesChange,
  type ReactFlowProps,
} from '@xyflow/react';
import { Maximize, ZoomIn, ZoomOut } from 'lucide-react';
import { useCallback, useLayoutEffect, useMemo, useState, type ReactNode } from 'react';
import type { RunSource } from '#libs/client';
import { outlineFlow, outlinePlan, parseData, type Outline } from '#libs/flow';
import { IconButton } from '../ui/button.js';
import { PictureContext } from './context.js';
import { edgesOf, nodesOf, reconcile, type CanvasEdge, type CanvasNode, type Decorations } from './elements.js';
import { fitOf } from './fit.js';
import { Card, Frame } from './nodes.js';
import { usePicture, type Picture } from './picture.js';
import type { Point } from './shapes.js';
import { Wire } from './wire.js';

export type { Decoration, Decorations } from './elements.js';

const NODE_TYPES = { card: Card, frame: Frame };
const EDGE_TYPES = { wire: Wire };

interface FlowCanvasProps {
  outline: Outline;
  /** The keys are node ids. A node is drawn again only when its decoration has changed. */
  decorations: Decorations;
  selected?: string;
  onSelect?: (id: string | undefined) => void;
  /** The children, such as a React Flow `Panel`, are drawn over the canvas. */
  children?: ReactNode;
}

/** Draws a flow read-only. It fills its parent, which must have a height. */
export function FlowCanvas({ outline, selected, onSelect, ...rest }: FlowCanvasProps): ReactNode {
  const selection = useMemo(() => (selected === undefined ? [] : [selected]), [selected]);
  return (
    <ReactFlowProvider>
      <Canvas
        picture={usePicture(outline)}
        selection={selection}
        onSelection={(ids) => onSelect?.(ids.at(-1))}
        {...rest}
      />
    </ReactFlowProvider>
  );
}

/** Gives the outline of the flow that a run was started on, with its positions and labels if its text is known. */
export function outlineOfRun({ plan, source }: RunSource): Outline {
  const parsed = source === null ? undefined : parseData(source);
  if (!parsed || !('value' in parsed)) return outlinePlan(plan);
  return outlineFlow(parsed.value, ({ handler }) => plan.handlers[handler as string]?.outcomes);
}

interface CanvasProps extends ReactFlowProps<CanvasNode, CanvasEdge> {
  picture: Picture;
  decorations: Decorations;
  selection: readonly string[];
  onSelection: (ids: string[]) => void;
  /** Receives the new positions of nodes when a drag or a key press has finished moving them. */
  onMoved?: (positions: Map<string, Point>) => void;
}

/** Keeps the state of a gesture here, so that no parent renders until the gesture is over. */
export function Canvas({
  picture,
  decorations,
  selection,
  onSelection,
  onMoved,
  children,
  ...options
}: CanvasProps): ReactNode {
  const [nodes, setNodes] = useState<CanvasNode[]>([]);
  const [edges, setEdges] = useState<CanvasEdge[]>([]);
  const flow = useReactFlow();
  // Edges are routed again only when a box has moved.
  const geometry = useMemo(() => picture, [picture.boxes]);
  const fit = useMemo(() => fitOf(geometry), [geometry]);

  useLayoutEffect(() => {
    const chosen = new Set(selection.map((id) => picture.of(id)?.id));
    const wanted = nodesOf(picture, decorations).map((node) => ({ ...node, selected: chosen.has(node.id) }));
    setNodes((current) => reconcile(current, wanted));
    setEdges((current) => reconcile(current, edgesOf(picture, decorations)));
  }, [picture, decorations, selection]);

  const onNodesChange: OnNodesChange<CanvasNode> = (changes) => {
    setNodes((current) => changes.applyTo(current));
    const moved = changes.getByType('position').filter(({ dragging }) => dragging === false);
    if (moved.length > 0) onMoved?.(new Map(moved.map(({ id, position }) => [id, position!])));
    if (changes.getByType('select').length === 0) return;
    onSelection(changes.applyTo(nodes).flatMap(({ id, selected }) => (selected ? id : [])));
  };
  const onEdgesChange = useCallback<OnEdgesChange<CanvasEdge>>(
    (changes) => setEdges((current) => changes.applyTo(current)),
    [],
  );

  return (
    <PictureContext value={geometry}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodesChange={onNodesChange}
        onEdgesChange={onEdgesChange}
        nodesDraggable={false}
        nodesConnectable={false}
        edgesFocusable={false}
        deleteKeyCode={null}
        zIndexMode="manual"
        minZoom={0.1}
        zoomOnDoubleClick={false}
        panOnScroll
        fitView
        fitViewOptions={fit}
        {...options}
      >
        <Background gap={20} />
        <Panel position="bottom-left" className="floating">
          <IconButton icon={ZoomOut} label="Zoom out" onClick={() => void flow.zoomOut()} />
          <IconButton icon={ZoomIn} label="Zoom in" onClick={() => void flow.zoomIn()} />
          <IconButton icon={Maximize} label="Fit to the window" onClick={() => void flow.fitView(fit)} />
        </Panel>
        {children}
      </ReactFlow>
    </PictureContext>
  );
}

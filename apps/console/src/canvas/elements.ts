import type { Edge, Node } from '@xyflow/react';
import type { NodeType, OutlineEdge } from '#libs/flow';
import type { Tone } from '../ui/tone.js';
import { summaryOf, titleOf } from './node-looks.js';
import type { Picture } from './picture.js';
import { isWithin, type Port, type Shape } from './shapes.js';

/** A decoration adds run status, problems or a breakpoint to a node. */
export type Decoration = {
  status?: 'running' | 'waiting' | 'succeeded' | 'failed' | 'cancelled';
  /** The handles and edges of these outcomes are coloured. */
  fired?: readonly string[];
  /** The badge holds short text, such as "iteration 3 / 12". */
  badge?: string;
  badgeTone?: Tone;
  breakpoint?: boolean;
  /** The node that has just changed is highlighted. */
  highlighted?: boolean;
  /** A node that has not run is dimmed. */
  dimmed?: boolean;
  /** A heat map gives each node a level, from 0 up. */
  heat?: number;
  problems?: { tone: Tone; messages: string[] };
};

export type Decorations = ReadonlyMap<string, Decoration>;

export type NodeData = Decoration & {
  type: NodeType | undefined;
  title: string;
  summary: string;
  main?: Port;
  ports: Port[];
  /** This decorates a frame's end port, if the frame has one. */
  end?: Decoration;
  isEmpty: boolean;
};

export type CanvasNode = Node<NodeData, 'card' | 'frame'>;
export type CanvasEdge = Edge<{ edge: OutlineEdge; fired: boolean }, 'wire'>;

/** These handles stand for no outcome. */
export const HANDLE = { input: 'in', end: 'end', dataOut: 'data' };
const OUTCOME_PREFIX = 'out:';
/** Edges and cards lie above frames, whose z-index is their depth. */
const Z = { edge: 100, card: 101 };

/** React Flow puts handle ids in CSS selectors, where a quote would break them. */
export function handleOf(outcome: string): string {
  return OUTCOME_PREFIX + encodeURIComponent(outcome.toWellFormed());
}

export function outcomeOf(handle: string): string {
  return decodeURIComponent(handle.slice(OUTCOME_PREFIX.length));
}

export function nodesOf({ all, boxes }: Picture, decorations: Decorations): CanvasNode[] {
  return [...all.values()].map((shape): CanvasNode => {
    const { id, node, main, ports, children, end, parent } = shape;
    const { x, y, width, height } = boxes.get(id)!;
    const origin = parent ? boxes.get(parent.id)! : { x: 0, y: 0 };
    const [title, summary] = [titleOf(node), summaryOf(node)];
    const docked = end === undefined ? undefined : (end !== id && decorations.get(end)) || {};
    return {
      id,
      type: children ? 'frame' : 'card',
      position: { x: x - origin.x, y: y - origin.y },
      width,
      height,
      parentId: parent?.id,
      zIndex: children ? depthOf(shape) : Z.card,
      ariaLabel: `${title}: ${summary}`,
      data: {
        ...decorations.get(id),
        type: node.type,
        title,
        summary,
        main,
        ports,
        end: docked,
        isEmpty: children?.length === 0,
      },
    };
  });
}

export function edgesOf({ edges, of }: Picture, decorations: Decorations): CanvasEdge[] {
  const drawn = edges.map((edge): CanvasEdge => {
    const { from, outcome, to, kind } = edge;
    const [source, target] = [of(from)!, of(to)!];
    const isToEndPort = to === target.end && (to !== target.id || isWithin(source, target));
    return {
      id: JSON.stringify([from, outcome, to, kind === 'data']),
      type: 'wire',
      source: source.id,
      sourceHandle: kind === 'data' ? HANDLE.dataOut : handleOf(outcome),
      target: target.id,
      targetHandle: isToEndPort ? HANDLE.end : HANDLE.input,
      zIndex: Z.edge,
      ariaLabel: kind === 'data' ? `Data from ${from} to ${outcome} of ${to}` : `From ${outcome} of ${from} to ${to}`,
      data: { edge, fired: kind !== 'data' && !!decorations.get(from)?.fired?.includes(outcome) },
    };
  });
  // An edge may be written twice, and a faulty flow may lead on from a docked `loop_end`.
  const drawable = drawn.filter(({ source, data }) => source === data!.edge.from || data!.edge.kind === 'data');
  return [...new Map(drawable.map((edge) => [edge.id, edge])).values()];
}

function depthOf({ parent }: Shape): number {
  return parent ? depthOf(parent) + 1 : 0;
}

/** Keeps each element that has not changed, and what React Flow has added to it, so that it is not drawn again. */
export function reconcile<Element extends { id: string }>(current: Element[], wanted: Element[]): Element[] {
  const existing = new Map(current.map((element) => [element.id, element]));
  return wanted.map((element) => {
    const old = existing.get(element.id);
    const keys = Object.keys(element) as (keyof Element)[];
    const isSame = old && keys.every((key) => JSON.stringify(old[key]) === JSON.stringify(element[key]));
    return isSame ? old : { ...old, ...element };
  });
}

import { BODY_OUTCOMES, END, type Outline, type OutlineEdge, type OutlineNode } from '#libs/flow';
import { groupBy } from '../group-by.js';
import { outcomeLabel } from './node-looks.js';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

/** Sizes are fixed, here and not in CSS, so that a flow can be laid out before it is drawn. */
export const CARD = { width: 168, head: 48, row: 20, foot: 4 };
export const FRAME = { head: 40, top: 60, left: 108, right: 108, bottom: 36, width: 420, height: 180 };
/** Each exit on a frame's right side has this size. */
export const EXIT = { width: 94, height: 28 };
export const GAP = { x: 52, y: 24 };

const END_MARK_WIDTH = 20;

/** A port is the point where the edges of one outcome start. */
export interface Port {
  outcome: string;
  label: string;
  wired: boolean;
  /** An edge to `END` is drawn as a mark beside the port. This is that edge's kind. */
  ends?: OutlineEdge['kind'];
}

/** A shape is a card, or the frame of a `loop` or `foreach`. */
export interface Shape {
  id: string;
  node: OutlineNode;
  /** The main port is a card's `success`, beside its heading, or the start of a frame's body. */
  main?: Port;
  /** The other ports are a card's rows, or a frame's exits. */
  ports: Port[];
  /** Only a frame has children. */
  children?: Shape[];
  /** A frame's end port stands for this node: its `loop_end`, or the `foreach` itself. */
  end?: string;
  parent?: Shape;
}

export interface Shapes {
  roots: Shape[];
  /** Each frame comes before what is in it. A docked `loop_end` has no shape. */
  all: Map<string, Shape>;
  /** Finds the shape that stands for a node. */
  of: (id: string) => Shape | undefined;
  /** Edges to `END` are left out. */
  edges: OutlineEdge[];
}

export function shapesOf({ nodes, edges }: Outline): Shapes {
  const outgoing = groupBy(edges, ({ from, kind }) => (kind === 'data' ? undefined : from));
  const shapes = new Map(nodes.map((node) => [node.id, shapeOf(node, outgoing.get(node.id) ?? [])]));
  const docked = new Map<string, Shape>();
  for (const { id, type, written } of nodes) {
    const frame = type === 'loop_end' ? shapes.get(written.loop_ref as string) : undefined;
    if (frame?.node.type !== 'loop' || frame.end !== undefined) continue;
    frame.end = id;
    docked.set(id, frame);
    shapes.delete(id);
  }
  for (const shape of shapes.values()) shape.parent = shapes.get(shape.node.owner ?? '');
  // A node that is not yet wired into a body stays where it was dropped. A wired node is always drawn in its body.
  for (const shape of shapes.values()) {
    const wanted = shapes.get(shape.node.written.scope_id as string);
    if (!wanted?.children || isWithin(wanted, shape)) continue;
    if (shape.parent === undefined || isWithin(wanted, shape.parent)) shape.parent = wanted;
  }
  const roots: Shape[] = [];
  for (const shape of shapes.values()) (shape.parent?.children ?? roots).push(shape);
  const all = new Map(roots.flatMap(withDescendants).map((shape) => [shape.id, shape]));
  return { roots, all, of: (id) => all.get(id) ?? docked.get(id), edges: edges.filter(({ to }) => to !== END) };
}

function shapeOf(node: OutlineNode, edges: OutlineEdge[]): Shape {
  const body = BODY_OUTCOMES[node.type ?? ''];
  const ports = node.outcomes.map((outcome): Port => {
    const own = edges.filter((edge) => edge.outcome === outcome);
    const ends = own.find(({ to }) => to === END)?.kind;
    return { outcome, label: outcomeLabel(node, outcome), wired: own.length > 0, ends };
  });
  const main = ports.find(({ outcome }) => outcome === (body ?? 'success'));
  const shape = { id: node.id, node, main, ports: ports.filter((port) => port !== main) };
  return body ? { ...shape, children: [], end: node.type === 'foreach' ? node.id : undefined } : shape;
}

export function withDescendants(shape: Shape): Shape[] {
  return [shape, ...(shape.children ?? []).flatMap(withDescendants)];
}

export function isWithin(shape: Shape | undefined, frame: Shape): boolean {
  return shape !== undefined && (shape === frame || isWithin(shape.parent, frame));
}

export function cardSize({ ports }: Shape): Size {
  return { width: CARD.width, height: CARD.head + (ports.length && ports.length * CARD.row + CARD.foot) };
}

/** Gives the extra width that a shape's labels and marks need on its right. */
export function overhangOf({ main, ports, children }: Shape): number {
  const marks = [main, ...ports].some((port) => port?.ends) ? END_MARK_WIDTH : 0;
  return marks + (children ? EXIT.width : 0);
}

/** Gives the distance from a shape's top to its input, or to the port of `outcome`. */
export function portY(shape: Shape, height: number, outcome?: string): number {
  const index = shape.ports.findIndex((port) => port.outcome === outcome);
  if (shape.children) return height / 2 + (index < 0 ? 0 : (index + 0.5 - shape.ports.length / 2) * EXIT.height);
  return index < 0 ? CARD.head / 2 : CARD.head + (index + 0.5) * CARD.row;
}

export function contains({ x, y, width, height }: Box, point: Point): boolean {
  return point.x > x && point.x < x + width && point.y > y && point.y < y + height;
}

export function overlaps(a: Box, b: Box, margin = 0): boolean {
  return (
    a.x < b.x + b.width + margin &&
    b.x < a.x + a.width + margin &&
    a.y < b.y + b.height + margin &&
    b.y < a.y + a.height + margin
  );
}

import { isJsonObject, type Json } from '#libs/json';
import { groupBy } from '../group-by.js';
import {
  CARD,
  cardSize,
  FRAME,
  GAP,
  overhangOf,
  overlaps,
  portY,
  withDescendants,
  type Box,
  type Point,
  type Shape,
  type Shapes,
} from './shapes.js';

/** A frame keeps at least this much room between its sides and its contents. */
const MARGIN = { left: 84, top: FRAME.head + 8, right: 84, bottom: 28 };

/** Positions are from the canvas's origin, also inside a frame, so rewiring a node never moves it. */
export function writtenPosition({ node }: Shape): Point | undefined {
  return numbersIn(node.written.position, 'x', 'y');
}

export function hasPositions({ all }: Shapes): boolean {
  return [...all.values()].some(writtenPosition);
}

/** Lays out a flow that has positions. A node without one goes after its predecessor, and frames grow to fit. */
export function writtenLayout(shapes: Shapes): Map<string, Box> {
  const boxes = new Map<string, Box>();
  const incoming = groupBy(shapes.edges, ({ to, kind }) => (kind === 'data' ? undefined : to));

  function place(shape: Shape, position: Point): Box {
    const size = shape.children ? (numbersIn(shape.node.written.size, 'width', 'height') ?? FRAME) : cardSize(shape);
    const box = { ...position, width: size.width, height: size.height };
    boxes.set(shape.id, box);
    if (!shape.children) return box;
    placeLevel(shape.children, { x: box.x + FRAME.left, y: box.y + FRAME.top });
    for (const child of shape.children) enclose(box, boxes.get(child.id)!, overhangOf(child));
    return box;
  }

  function placeLevel(level: Shape[], origin: Point): void {
    const taken = level.filter(writtenPosition).map((shape) => place(shape, writtenPosition(shape)!));
    for (const shape of level.filter((other) => !writtenPosition(other))) {
      const box = place(shape, after(shape) ?? origin);
      const contents = withDescendants(shape);
      for (const other of contents.some(writtenPosition) ? [] : taken.toSorted((a, b) => a.y - b.y)) {
        const drop = overlaps(box, other, GAP.y) ? other.y + other.height + GAP.y - box.y : 0;
        for (const { id } of contents) boxes.get(id)!.y += drop;
      }
      taken.push(box);
    }
  }

  function after(shape: Shape): Point | undefined {
    for (const { from, outcome } of incoming.get(shape.id) ?? []) {
      const [source, box] = [shapes.of(from)!, boxes.get(from)];
      if (!box || source === shape.parent) continue;
      const y = box.y + portY(source, box.height, outcome) - (shape.children ? FRAME.height : CARD.head) / 2;
      return { x: box.x + box.width + overhangOf(source) + GAP.x, y: Math.round(y) };
    }
    return undefined;
  }

  placeLevel(shapes.roots, { x: 0, y: 0 });
  return boxes;
}

function enclose(frame: Box, inner: Box, overhang: number): void {
  const right = Math.max(frame.x + frame.width, inner.x + inner.width + overhang + MARGIN.right);
  const bottom = Math.max(frame.y + frame.height, inner.y + inner.height + MARGIN.bottom);
  frame.x = Math.min(frame.x, inner.x - MARGIN.left);
  frame.y = Math.min(frame.y, inner.y - MARGIN.top);
  frame.width = right - frame.x;
  frame.height = bottom - frame.y;
}

function numbersIn<Key extends string>(value: Json | undefined, ...keys: Key[]): Record<Key, number> | undefined {
  if (!isJsonObject(value) || !keys.every((key) => Number.isFinite(value[key]))) return undefined;
  return Object.fromEntries(keys.map((key) => [key, value[key]])) as Record<Key, number>;
}

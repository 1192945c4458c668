import type { Picture } from '../../canvas/picture.js';
import { CARD, contains, EXIT, FRAME, GAP, overhangOf, overlaps, type Box, type Point } from '../../canvas/shapes.js';

/** A new card has at most this many rows. */
const ROWS = 4;

/** Finds room for a node that is dropped on an edge from `source`: the shapes in its way, and all beyond, move to the right. */
export function makeRoom(
  { all, boxes }: Picture,
  source: string,
  dropped: Point,
  isFrame: boolean,
): { position: Point; boxes: Map<string, Box> } {
  const size = isFrame
    ? { width: FRAME.width + EXIT.width, height: FRAME.height }
    : { width: CARD.width, height: CARD.head + ROWS * CARD.row };
  const middle = { x: dropped.x + CARD.width / 2, y: dropped.y + CARD.head / 2 };
  const neighbours = [...all.values()]
    .filter(({ id, children }) => !(children && contains(boxes.get(id)!, middle)))
    .map((shape) => ({ id: shape.id, ...boxes.get(shape.id)!, width: boxes.get(shape.id)!.width + overhangOf(shape) }));
  const wanted = { ...dropped, ...size };
  const before = neighbours.find((box) => box.id === source && overlaps(wanted, box, GAP.y));
  if (before) wanted.x = before.x + before.width + GAP.x;

  const cut = Math.min(...neighbours.filter((box) => overlaps(wanted, box, GAP.y)).map(({ x }) => x));
  const shift = wanted.x + wanted.width + GAP.x - cut;
  const moved = [...boxes].map(([id, box]): [string, Box] => {
    if (box.x >= cut) return [id, { ...box, x: box.x + shift }];
    return [id, all.get(id)!.children && box.x + box.width > cut ? { ...box, width: box.width + shift } : box];
  });
  return { position: { x: wanted.x, y: wanted.y }, boxes: new Map(moved) };
}

import type { OutlineEdge } from '#libs/flow';
import { contains, type Point } from '../../canvas/shapes.js';
import type { Editing } from '../editing.js';
import {
  entriesOf,
  entryOf,
  FIRST_PLACE,
  lastPlace,
  outermost,
  placeAfter,
  placeBeside,
  placeOn,
  startsWith,
  type Place,
} from './places.js';

/** A drop on this part of a card, from its left side, goes before the card. */
const BEFORE = 1 / 3;

/**
 * Gives the place for a drop at a point: beside a card, on one of the `edges` there, or at the end of a loop's body. The
 * `moved` entries are no targets, and a drop on bare canvas takes them out of their loops.
 */
export function dropPlace(
  { outline, picture }: Editing,
  point: Point,
  edges: OutlineEdge[],
  moved: readonly string[] = [],
): Place | undefined {
  if (entriesOf(outline).length === 0) return FIRST_PLACE;
  const entries = outermost(outline, moved);
  if (entries.some(({ id }) => contains(picture.boxes.get(id)!, point))) return undefined;
  const stays = (id: string): boolean => {
    const node = picture.of(id)!.node;
    return !entries.some(({ path }) => startsWith(node.path, path));
  };
  const target = [...picture.all.values()].findLast(({ id }) => contains(picture.boxes.get(id)!, point) && stays(id));
  const entry = entryOf(outline, target?.id);
  if (target && !target.children) {
    const { x, width } = picture.boxes.get(target.id)!;
    return !entry ? FIRST_PLACE : point.x < x + width * BEFORE ? entry.path : placeBeside(entry);
  }
  const edge = edges.find(({ from, to }) => stays(from) && stays(to));
  if (edge) return placeOn(outline, edge);
  let shape = picture.of(entries[0]?.id ?? '');
  if (shape && shape.parent === target) return undefined;
  if (entry) return lastPlace(outline, [...entry.path, 'do']);
  while (shape?.parent) shape = shape.parent;
  return shape && placeAfter(entryOf(outline, shape.id)!);
}

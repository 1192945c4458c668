import type { Picture } from '../canvas/picture.js';
import { GAP, withDescendants, type Box, type Point, type Shape } from '../canvas/shapes.js';
import type { Editing } from './editing.js';
import { copyNodes, pasteNodes } from './text/clipboard.js';
import { disconnect, type WrittenEdge } from './text/edge-edits.js';
import {
  addNode,
  frameAt,
  onwardOutcomes,
  removeNodes,
  withContents,
  writeBoxes,
  type Destination,
  type NewNode,
} from './text/node-edits.js';

/* The canvas, the palette, the panels and the keys change the flow through these commands. Each is one undo step. */

export function add({ edit, picture, select }: Editing, node: NewNode, destination: Destination): void {
  edit((yaml) => {
    if (destination.position) writeBoxes(yaml, picture, picture.boxes);
    select([addNode(yaml, picture, node, destination)]);
  });
}

/** Chooses the default place for a new node: after the selection, or else at the flow's last open end. */
export function nextPlace({ picture, selection }: Editing): Destination {
  const selected = selection.length === 1 ? picture.of(selection[0]!) : undefined;
  const after = selected
    ? (openEnd(selected) ??
      picture.edges.find(
        ({ from, outcome, kind }) => kind !== 'data' && from === selected.id && outcome === onwardOf(selected)[0],
      ))
    : picture.roots.map(openEnd).findLast(Boolean);
  return { after };
}

function onwardOf({ node, children, main }: Shape): string[] {
  return children && !main!.wired ? [main!.outcome] : onwardOutcomes(node);
}

function openEnd(shape: Shape): Destination['after'] {
  const onward = onwardOf(shape);
  const ports = [shape.main ?? [], shape.ports].flat().filter(({ outcome }) => onward.includes(outcome));
  const port = ports.find(({ wired, ends }) => !wired || ends || shape.node.type === 'fork');
  return port && { from: shape.id, outcome: port.outcome };
}

export function remove(
  { edit, picture, outline, select }: Editing,
  ids: readonly string[],
  edges: WrittenEdge[] = [],
): void {
  edit((yaml) => {
    removeNodes(yaml, picture, outline.nodes, withContents(picture, ids));
    disconnect(yaml, edges);
  });
  select([]);
}

/** `positions` are relative to the frame that each shape was in. */
export function move({ edit, picture }: Editing, positions: ReadonlyMap<string, Point>): void {
  const boxes = new Map(picture.boxes);
  for (const [id, { x, y }] of positions) {
    const shape = picture.of(id)!;
    const origin = shape.parent ? picture.boxes.get(shape.parent.id)! : { x: 0, y: 0 };
    const before = picture.boxes.get(id)!;
    for (const inner of withDescendants(shape)) {
      const box = picture.boxes.get(inner.id)!;
      boxes.set(inner.id, { ...box, x: box.x + origin.x + x - before.x, y: box.y + origin.y + y - before.y });
    }
  }
  edit(
    (yaml) => {
      writeBoxes(yaml, picture, boxes);
      for (const id of positions.keys()) {
        const shape = picture.of(id)!;
        const frame = frameAt(picture, boxes, centreOf(boxes.get(id)!), shape)?.id;
        yaml.set([...shape.node.path, 'scope_id'], frame === shape.node.owner ? undefined : frame);
      }
    },
    `move ${[...positions.keys()].join()}`,
  );
}

export function resize({ edit, picture }: Editing, id: string, box: Box): void {
  edit((yaml) => writeBoxes(yaml, picture, new Map(picture.boxes).set(id, box)));
}

export function copy({ text, outline, picture, selection }: Editing): string {
  return copyNodes(text, outline, withContents(picture, selection), picture.boxes);
}

/** Pastes at `corner`, which by default is below all other nodes. */
export function paste({ edit, picture, outline, select }: Editing, text: string, corner = below(picture)): void {
  edit((yaml) => {
    writeBoxes(yaml, picture, picture.boxes);
    select(pasteNodes(yaml, outline, text, corner));
  });
}

function below({ boxes }: Picture): Point {
  return { x: 0, y: Math.max(0, ...[...boxes.values()].map(({ y, height }) => y + height + 2 * GAP.y)) };
}

function centreOf({ x, y, width, height }: Box): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

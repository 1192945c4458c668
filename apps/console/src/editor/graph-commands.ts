import { BODY_OUTCOMES, type Hop } from '#libs/flow';
import type { Picture } from '../canvas/picture.js';
import { GAP, withDescendants, type Box, type Point, type Shape } from '../canvas/shapes.js';
import type { Editing } from './editing.js';
import { entriesAsNodes, holdsEntries } from './nested/entry-clipboard.js';
import { copyNodes, pasteNodes } from './text/clipboard.js';
import { connect, disconnect, type WrittenEdge } from './text/edge-edits.js';
import { makeRoom } from './text/make-room.js';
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
import { isParked, park, unpark } from './text/parking.js';

export function add({ edit, picture, select }: Editing, node: NewNode, destination: Destination): void {
  const { after, position } = destination;
  const isOnEdge = position !== undefined && after?.to !== undefined;
  const room = isOnEdge ? makeRoom(picture, after.from, position, node.type in BODY_OUTCOMES) : undefined;
  edit((yaml) => {
    if (position) writeBoxes(yaml, picture, room?.boxes ?? picture.boxes);
    select([addNode(yaml, picture, node, { ...destination, position: room?.position ?? position })]);
  });
}

export function nextPlace({ picture, selection }: Editing): Destination {
  const selected = selection.length === 1 ? picture.of(selection[0]!) : undefined;
  const after = selected
    ? (openEnd(selected) ??
      picture.edges.find(
        ({ from, outcome, kind }) => kind !== 'data' && from === selected.id && outcome === onwardOf(selected)[0],
      ))
    : picture.roots
        .filter(({ node }) => !isParked(node))
        .map(openEnd)
        .findLast(Boolean);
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
  if (ids.length > 0) select([]);
}

/** An edge from a node in use takes a parked node into use again. */
export function link({ edit, picture, outline }: Editing, hop: Hop): void {
  edit((yaml) => {
    connect(yaml, hop);
    if (!isParked(picture.of(hop.from)!.node)) unpark(yaml, outline, hop.to);
  });
}

export function parkNode({ edit, outline }: Editing, id: string): void {
  edit((yaml) => park(yaml, outline, [id]));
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
    select(pasteNodes(yaml, outline, holdsEntries(text) ? entriesAsNodes(text) : text, corner));
  });
}

function below({ boxes }: Picture): Point {
  return { x: 0, y: Math.max(0, ...[...boxes.values()].map(({ y, height }) => y + height + 2 * GAP.y)) };
}

function centreOf({ x, y, width, height }: Box): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

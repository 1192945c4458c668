import type { Hop } from '#libs/flow';
import type { Point } from '../canvas/shapes.js';
import type { Editing } from './editing.js';
import * as graph from './graph-commands.js';
import * as nested from './nested/commands.js';
import type { WrittenEdge } from './text/edge-edits.js';
import type { Destination, NewNode } from './text/node-edits.js';

/** The canvas, the palette, the panels and the keys change the flow through these commands. Each is one undo step. */
interface Commands {
  add: (editing: Editing, node: NewNode, destination: Destination) => void;
  /** Chooses the default place for a new node: after the selection, or else at the flow's end. */
  nextPlace: (editing: Editing) => Destination;
  remove: (editing: Editing, ids: readonly string[], edges?: WrittenEdge[]) => void;
  link: (editing: Editing, hop: Hop) => void;
  parkNode: (editing: Editing, id: string) => void;
  copy: (editing: Editing) => string;
  paste: (editing: Editing, text: string, corner?: Point) => void;
}

const commandsOf = ({ outline }: Editing): Commands => (outline.kind === 'nested' ? nested : graph);

export const add: Commands['add'] = (editing, ...rest) => commandsOf(editing).add(editing, ...rest);
export const nextPlace: Commands['nextPlace'] = (editing) => commandsOf(editing).nextPlace(editing);
export const remove: Commands['remove'] = (editing, ...rest) => commandsOf(editing).remove(editing, ...rest);
export const link: Commands['link'] = (editing, hop) => commandsOf(editing).link(editing, hop);
export const parkNode: Commands['parkNode'] = (editing, id) => commandsOf(editing).parkNode(editing, id);
export const copy: Commands['copy'] = (editing) => commandsOf(editing).copy(editing);
export const paste: Commands['paste'] = (editing, ...rest) => commandsOf(editing).paste(editing, ...rest);

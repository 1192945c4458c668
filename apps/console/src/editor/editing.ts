import { createContext, use } from 'react';
import type { Outline } from '#libs/flow';
import type { Picture } from '../canvas/picture.js';
import type { Catalogue, Problem, Reading } from './checking.js';
import type { Destination } from './text/node-edits.js';
import type { YamlEdit } from './text/yaml-edit.js';
import type { Unread, UnreadProblem } from './use-unread.js';

/** An offer to convert a nested flow to a graph, for the sake of a `change` that only a graph can hold. */
export interface GraphOffer {
  reason: string;
  action: string;
  change?: (yaml: YamlEdit, graph: Outline) => void;
  /** This does something like it, and keeps the flow nested. */
  instead?: { action: string; run: () => void };
}

/** All parts of the editor share this state of the open flow. */
export interface Editing extends Reading {
  name: string;
  text: string;
  picture: Picture;
  problems: Problem[];
  /** These of the problems are texts in fields that cannot be read. */
  unread: UnreadProblem[];
  noteTyped: (typed: Unread) => void;
  catalogue: Catalogue;
  /** The canvas and panels are locked when the API key cannot commit, the flow is a pipeline, or its YAML is broken. */
  locked: boolean;
  /** Makes one undoable edit. Quick successive edits with the same `place` are undone together. */
  edit: (change: (yaml: YamlEdit) => void, place?: string) => void;
  selection: readonly string[];
  select: (ids: readonly string[]) => void;
  /** Asks which node to add. */
  offerNodes: (destination: Destination) => void;
  offerGraph: (offer: GraphOffer) => void;
  breakpoints: readonly string[];
  toggleBreakpoint: (id: string) => void;
}

export const EditingContext = createContext<Editing>(undefined!);

export function useEditing(): Editing {
  return use(EditingContext);
}

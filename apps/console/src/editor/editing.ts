import { createContext, use } from 'react';
import type { Picture } from '../canvas/picture.js';
import type { Catalogue, Problem, Reading } from './checking.js';
import type { Destination } from './text/node-edits.js';
import type { YamlEdit } from './text/yaml-edit.js';

/** All parts of the editor share this state of the open flow. */
export interface Editing extends Reading {
  name: string;
  text: string;
  picture: Picture;
  problems: Problem[];
  catalogue: Catalogue;
  /** The canvas and panels are locked when the API key cannot commit, the flow is no graph, or its YAML is broken. */
  locked: boolean;
  /** Makes one undoable edit. Quick successive edits with the same `place` are undone together. */
  edit: (change: (yaml: YamlEdit) => void, place?: string) => void;
  selection: readonly string[];
  select: (ids: readonly string[]) => void;
  /** Asks which node to add. */
  offerNodes: (destination: Destination) => void;
  breakpoints: readonly string[];
  toggleBreakpoint: (id: string) => void;
}

export const EditingContext = createContext<Editing>(undefined!);

export function useEditing(): Editing {
  return use(EditingContext);
}

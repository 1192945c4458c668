import { createContext, use } from 'react';
import type { Picture } from '../canvas/picture.js';
import type { Catalogue, Problem, Reading } from './checking.js';
import type { Destination } from './text/node-edits.js';
import type { YamlEdit } from './text/yaml-edit.js';

/** The flow that is open, for all the parts of the editor. */
export interface Editing extends Reading {
  name: string;
  text: string;
  picture: Picture;
  problems: Problem[];
  catalogue: Catalogue;
  /** Only the text may be changed, if that: the key cannot commit, the flow is a pipeline, or its YAML is broken. */
  locked: boolean;
  /** One step of undo. Those with the same `place` in quick succession are one. */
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

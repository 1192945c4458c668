import { createContext } from 'react';
import type { OutlineEdge } from '#libs/flow';
import type { Picture } from './picture.js';
import type { Box } from './shapes.js';

export const PictureContext = createContext<Picture>(undefined!);

/** The controls on nodes and edges call these actions. A canvas without them is read-only. */
export interface CanvasActions {
  /** Frames have no size of their own where this is absent. */
  resize?: (id: string, box: Box) => void;
  addAfter: (from: string, outcome: string) => void;
  insertOn: (edge: OutlineEdge) => void;
  remove: (edge: OutlineEdge) => void;
}

export const ActionsContext = createContext<CanvasActions | undefined>(undefined);

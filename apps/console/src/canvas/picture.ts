import { useMemo } from 'react';
import type { Outline } from '#libs/flow';
import { autoLayout } from './auto-layout.js';
import { hasPositions, writtenLayout } from './placement.js';
import { overhangOf, shapesOf, type Box, type Shapes } from './shapes.js';

/** A picture is a flow's shapes with their boxes on the canvas. */
export interface Picture extends Shapes {
  boxes: Map<string, Box>;
  /** The layout is automatic when no node has a written position. */
  automatic: boolean;
}

export function usePicture(outline: Outline): Picture {
  const shapes = useMemo(() => shapesOf(outline), [outline]);
  const automatic = !hasPositions(shapes);
  const layOut = automatic ? autoLayout : writtenLayout;
  const geometry = useMemo(() => geometryOf(shapes), [shapes]);
  const boxes = useMemo(() => layOut(shapes), [geometry]);
  return useMemo(() => ({ ...shapes, boxes, automatic }), [shapes, boxes]);
}

/** Gives a key of all that the layout depends on, so that typing in a field does not lay the flow out again. */
function geometryOf({ all, edges }: Shapes): string {
  const shapes = [...all.values()].map((shape) => {
    const { id, node, parent, ports } = shape;
    return [
      id,
      node.type,
      parent?.id,
      node.written.position,
      node.written.size,
      overhangOf(shape),
      ports.map(({ outcome }) => outcome),
    ];
  });
  return JSON.stringify([shapes, edges]);
}

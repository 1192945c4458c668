import type { ReactFlowInstance } from '@xyflow/react';
import type { OutlineEdge } from '#libs/flow';
import type { CanvasEdge, CanvasNode } from '../canvas/elements.js';
import type { Point } from '../canvas/shapes.js';

export type Pointing = Pick<MouseEvent, 'clientX' | 'clientY'> | TouchEvent;

/** A point counts as on an edge that is this many pixels above or below it. */
const NEAR = [0, -12, 12, -24, 24];

export function screenPointOf(event: Pointing): Point {
  const { clientX: x, clientY: y } = 'changedTouches' in event ? (event.changedTouches[0] ?? event.touches[0]!) : event;
  return { x, y };
}

export function elementAt({ x, y }: Point, selector: string): HTMLElement | null {
  return (
    document
      .elementsFromPoint(x, y)
      .map((element) => element.closest<HTMLElement>(selector))
      .find(Boolean) ?? null
  );
}

/** Gives the edges at a point of the screen, nearest first. */
export function edgesAt(flow: ReactFlowInstance<CanvasNode, CanvasEdge>, { x, y }: Point): OutlineEdge[] {
  return NEAR.flatMap((below) => document.elementsFromPoint(x, y + below)).flatMap(
    (element) => flow.getEdge(element.closest<HTMLElement>('.react-flow__edge')?.dataset.id ?? '')?.data!.edge ?? [],
  );
}

import type { FitViewOptions } from '@xyflow/react';
import type { Picture } from './picture.js';
import { overhangOf, type Box, type Shape } from './shapes.js';

export const FIT_ZOOM_MAX = 1;
/** Below this zoom the names on cards cannot be read, so the view pans instead of zooming out. */
export const READABLE_ZOOM = 0.6;
/** This share of the canvas's width stays free on each side. */
const MARGIN_PERCENT = 4;

/** Fits a flow to its canvas. React Flow measures only the nodes, so the padding holds the exits and marks on their right. */
export function fitOf(picture: Picture): FitViewOptions {
  const nodes = boundsOf([...picture.boxes.values()]);
  const whole = extentOfAll(picture);
  const overhang = picture.all.size === 0 ? 0 : 1 - nodes.width / whole.width;
  const right = MARGIN_PERCENT + overhang * (100 - 2 * MARGIN_PERCENT);
  return {
    padding: { top: '56px', bottom: '56px', left: `${MARGIN_PERCENT}%`, right: `${right}%` },
    maxZoom: FIT_ZOOM_MAX,
  };
}

export function extentOf({ boxes }: Picture, shape: Shape): Box {
  const box = boxes.get(shape.id)!;
  return { ...box, width: box.width + overhangOf(shape) };
}

export function extentOfAll(picture: Picture): Box {
  return boundsOf([...picture.all.values()].map((shape) => extentOf(picture, shape)));
}

function boundsOf(boxes: Box[]): Box {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const [right, bottom] = [
    Math.max(...boxes.map((box) => box.x + box.width)),
    Math.max(...boxes.map((box) => box.y + box.height)),
  ];
  return { x, y, width: right - x, height: bottom - y };
}

import { useReactFlow } from '@xyflow/react';
import { useEffect, useRef, type RefObject } from 'react';
import { FIT } from '../canvas/flow-canvas.js';
import type { Picture } from '../canvas/picture.js';
import { overhangOf, type Box, type Shape } from '../canvas/shapes.js';

const MARGIN = 48;
const GLIDE = { duration: 180, interpolate: 'linear' } as const;
/** Below this zoom the names on cards cannot be read, so the view pans instead of zooming out. */
const READABLE_ZOOM = 0.6;

/** Keeps what is being worked on in sight when the layout changes or a panel takes room from the canvas. */
export function useFraming(
  host: RefObject<HTMLElement | null>,
  picture: Picture,
  selected: string | undefined,
  room: unknown,
): void {
  const flow = useReactFlow();
  const { boxes, automatic } = picture;
  const seen = useRef({ boxes, automatic, room });

  function extentOf(shape: Shape): Box {
    const box = boxes.get(shape.id)!;
    return { ...box, width: box.width + overhangOf(shape) };
  }

  useEffect(() => {
    const before = seen.current;
    seen.current = { boxes, automatic, room };
    const { clientWidth: width, clientHeight: height } = host.current!;
    const target = picture.of(selected ?? '');
    const view = flow.getViewport();
    if ((automatic && before.boxes !== boxes) || before.room !== room) {
      const all = boundsOf([...picture.all.values()].map(extentOf));
      const zoom = Math.min((width - 2 * MARGIN) / all.width, (height - 2 * MARGIN) / all.height, FIT.maxZoom);
      const isTidied = automatic && !before.automatic;
      if (boxes.size > 0 && (zoom >= READABLE_ZOOM || isTidied || (before.room !== room && !target))) {
        const [x, y] = [width / 2 - (all.x + all.width / 2) * zoom, height / 2 - (all.y + all.height / 2) * zoom];
        return void flow.setViewport({ x, y, zoom }, GLIDE);
      }
    }
    if (!target) return;
    const box = extentOf(target);
    const x = view.x + shiftInto(width, view.x + box.x * view.zoom, box.width * view.zoom);
    const y = view.y + shiftInto(height, view.y + box.y * view.zoom, box.height * view.zoom);
    if (x !== view.x || y !== view.y) void flow.setViewport({ ...view, x, y }, GLIDE);
  }, [selected, automatic && boxes, room]);
}

/** Gives the shift that brings a span into the view. If the span is too long, its start is shown. */
function shiftInto(view: number, start: number, length: number): number {
  if (start >= 0 && start + length <= view) return 0;
  return start < 0 ? MARGIN - start : Math.max(view - MARGIN - start - length, MARGIN - start);
}

function boundsOf(boxes: Box[]): Box {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const [right, bottom] = [
    Math.max(...boxes.map((box) => box.x + box.width)),
    Math.max(...boxes.map((box) => box.y + box.height)),
  ];
  return { x, y, width: right - x, height: bottom - y };
}

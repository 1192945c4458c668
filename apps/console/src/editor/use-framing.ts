import { useReactFlow } from '@xyflow/react';
import { useEffect, useRef, type RefObject } from 'react';
import { extentOf, extentOfAll, FIT_ZOOM_MAX, READABLE_ZOOM } from '../canvas/fit.js';
import type { Picture } from '../canvas/picture.js';

const MARGIN = 48;
const GLIDE = { duration: 180, interpolate: 'linear' } as const;
/** A canvas as narrow as a phone's shows no whole flow readably, so it zooms to the selected node. */
const NARROW = 480;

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

  useEffect(() => {
    const before = seen.current;
    seen.current = { boxes, automatic, room };
    const { clientWidth: width, clientHeight: height } = host.current!;
    const target = picture.of(selected ?? '');
    const view = flow.getViewport();
    if ((automatic && before.boxes !== boxes) || before.room !== room) {
      const all = extentOfAll(picture);
      const zoom = Math.min((width - 2 * MARGIN) / all.width, (height - 2 * MARGIN) / all.height, FIT_ZOOM_MAX);
      const isTidied = automatic && !before.automatic;
      if (boxes.size > 0 && (zoom >= READABLE_ZOOM || isTidied || (before.room !== room && !target))) {
        const [x, y] = [width / 2 - (all.x + all.width / 2) * zoom, height / 2 - (all.y + all.height / 2) * zoom];
        return void flow.setViewport({ x, y, zoom }, GLIDE);
      }
    }
    if (!target) return;
    const box = extentOf(picture, target);
    if (width < NARROW && view.zoom < READABLE_ZOOM) {
      const zoom = READABLE_ZOOM;
      const startOf = (room: number, length: number): number => Math.max(MARGIN, (room - length * zoom) / 2);
      const [x, y] = [startOf(width, box.width) - box.x * zoom, startOf(height, box.height) - box.y * zoom];
      return void flow.setViewport({ x, y, zoom }, GLIDE);
    }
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

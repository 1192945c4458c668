import { Panel, useOptionsStore, useReactFlow, useViewportStore } from '@xyflow/react';
import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useEffect, useMemo, useRef, type ReactNode } from 'react';
import { READABLE_ZOOM } from '../canvas/fit.js';
import { FlowCanvas } from '../canvas/flow-canvas.js';
import { IconButton } from '../ui/button.js';
import { decorationsOf, nodeIn, subjectOf } from './decorations.js';
import { useInspection } from './use-run.js';
import { brief, iterationName } from './words.js';

/** The margin leaves room for the controls that float over the canvas. */
const MARGIN = 56;

export function RunGraph(): ReactNode {
  const { outline, added, moment, selected, select } = useInspection();
  const subject = subjectOf(moment, added);
  const decorations = useMemo(() => decorationsOf(outline, moment, added), [outline, moment]);
  return (
    <div className="run-graph">
      <FlowCanvas outline={outline} decorations={decorations} selected={selected} onSelect={select}>
        {moment.focus.length > 0 && <Focus />}
        <KeepInView subject={subject} picked={selected} />
      </FlowCanvas>
    </div>
  );
}

/** Shows the iterations that the graph is showing, outermost first. */
function Focus(): ReactNode {
  const { moment, select, find } = useInspection();
  return (
    <Panel position="top-left" className="focus" role="group" aria-label="Iterations in view">
      {moment.focus.map(({ key, node, index, item }) => {
        const go = (to: number): void => find({ within: key, index: to }, `${iterationName(to)} of ${key}`);
        const isLast = index + 1 === nodeIn(moment, node)?.progress?.total;
        return (
          <div key={key} className="floating">
            <IconButton
              icon={ChevronLeft}
              label={`Previous iteration of ${node}`}
              disabled={index === 0}
              onClick={() => go(index - 1)}
            />
            <button type="button" className="clip" title="List the iterations" onClick={() => select(node)}>
              <strong>{node}</strong> {iterationName(index)}{' '}
              {item !== undefined && <code className="muted">· {brief(item, 24)}</code>}
            </button>
            <IconButton
              icon={ChevronRight}
              label={`Next iteration of ${node}`}
              disabled={isLast}
              onClick={() => go(index + 1)}
            />
          </div>
        );
      })}
    </Panel>
  );
}

/** Opens a wide flow at a readable zoom, and pans when the current node leaves the window, or the window is resized. */
function KeepInView({ subject, picked }: { subject?: string; picked?: string }): ReactNode {
  const flow = useReactFlow();
  const isFitted = useOptionsStore(({ fitViewQueued }) => !fitViewQueued);
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const hasOpened = useRef(false);
  function reveal(id: string | undefined): void {
    if (!isFitted || id === undefined || !flow.getNode(id)) return;
    const view = flow.getViewport();
    const zoom = hasOpened.current ? view.zoom : Math.max(view.zoom, READABLE_ZOOM);
    const [box, all] = [flow.getNodesBounds([id]), flow.getNodesBounds(flow.getNodes())];
    function offset(axis: 'x' | 'y', size: 'width' | 'height', room: number): number {
      const start = box[axis] * zoom + view[axis];
      if (zoom === view.zoom && start >= 0 && start + Math.min(box[size] * zoom, room / 2) <= room) return view[axis];
      const centred = (of: typeof box): number => room / 2 - (of[axis] + of[size] / 2) * zoom;
      if (all[size] * zoom <= room - 2 * MARGIN) return centred(all);
      const [least, most] = [room - 2 * MARGIN - (all[axis] + all[size]) * zoom, MARGIN - all[axis] * zoom];
      return Math.min(most, Math.max(least, centred(box), MARGIN - box[axis] * zoom));
    }
    const next = { x: offset('x', 'width', width), y: offset('y', 'height', height), zoom };
    void flow.setViewport(next, { duration: hasOpened.current ? 200 : 0, interpolate: 'linear' });
    hasOpened.current = true;
  }
  useEffect(() => reveal(hasOpened.current ? subject : (picked ?? subject)), [subject]);
  useEffect(() => reveal(picked ?? subject), [isFitted, width, height]);
  return null;
}

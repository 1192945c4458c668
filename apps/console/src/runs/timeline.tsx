import './debugger.css';
import { Maximize2, ZoomIn, ZoomOut } from 'lucide-react';
import { useLayoutEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import type { Bar, Span } from '#libs/history';
import { IconButton } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { centre } from './event-list.js';
import { Check } from './parts.js';
import { exactly, shareOf, ticksIn, windowAt } from './time-axis.js';
import { Rows, ScaleContext, useBars, type Scale } from './timeline-rows.js';
import { useInspection } from './use-run.js';
import { counted, numeral } from './words.js';

const ZOOM_FACTOR = 2;
/** A bar that is zoomed to leaves this much room round it. */
const MARGIN_FACTOR = 1.1;

/** Draws the whole run, with a bar for each execution and iteration, so that parallel work lines up. */
export function Timeline(): ReactNode {
  const { run, moment } = useInspection();
  const query = useBars({}, run.ended_at === null);
  const [byEvents, setByEvents] = useState(false);
  const [zoomed, setZoomed] = useState<Span>();
  const [picked, setPicked] = useState<Bar>();
  const list = useRef<HTMLDivElement>(null);
  const centreList = (): void => void (list.current && centre(list.current));
  useLayoutEffect(centreList, [moment.run.revision, query.isSuccess]);

  const { length_ms = 0, revision = 1 } = query.data ?? {};
  const whole: Span = byEvents ? [1, Math.max(2, revision)] : [0, Math.max(1, length_ms)];
  const view = zoomed ?? whole;
  const [from, to] = view;
  const spanOf = (bar: Bar): Span => (byEvents ? [bar.started_revision, bar.ended_revision ?? revision] : bar.span);
  function show(middle: number, length: number): void {
    setZoomed(length < whole[1] - whole[0] ? windowAt(middle, length, whole) : undefined);
  }
  function zoom(factor: number): void {
    const [start, end] = picked ? spanOf(picked) : view;
    const isInView = end >= from && start <= to;
    show(isInView ? (Math.max(start, from) + Math.min(end, to)) / 2 : (from + to) / 2, (to - from) / factor);
  }
  function zoomTo(bar: Bar | undefined): void {
    const [start, end] = bar ? spanOf(bar) : whole;
    show((start + end) / 2, (end - start) * MARGIN_FACTOR);
  }
  const scale: Scale = { view, byEvents, spanOf, zoomTo, pick: setPicked, centre: centreList };
  const write = byEvents ? (value: number): string => numeral(Math.round(value)) : exactly;

  return (
    <div className="timeline">
      <div className="row wrap hint timeline-tools">
        <span role="status" aria-label="In view">
          {zoomed
            ? `${byEvents ? 'Events ' : ''}${write(from)} to ${write(to)}`
            : `The whole run, ${byEvents ? counted(revision, 'event') : exactly(length_ms)}`}
        </span>
        {zoomed ? (
          <input
            type="range"
            className="grow"
            aria-label="Move along the timeline"
            data-own-keys
            min={whole[0]}
            max={whole[1] - (to - from)}
            step={(to - from) / 20}
            value={from}
            onChange={({ target }) => show(target.valueAsNumber + (to - from) / 2, to - from)}
          />
        ) : (
          <span className="grow" />
        )}
        <span className="row zoom">
          <IconButton icon={ZoomIn} label="Zoom in on the timeline" onClick={() => zoom(ZOOM_FACTOR)} />
          <IconButton
            icon={ZoomOut}
            label="Zoom out of the timeline"
            disabled={!zoomed}
            onClick={() => zoom(1 / ZOOM_FACTOR)}
          />
          <IconButton
            icon={Maximize2}
            label="Show the whole run"
            disabled={!zoomed}
            onClick={() => zoomTo(undefined)}
          />
        </span>
        <Check checked={byEvents} onChange={(on) => (setByEvents(on), setZoomed(undefined))}>
          Scale by events
        </Check>
      </div>
      <div className="timeline-row timeline-axis" aria-hidden>
        <span />
        <span className="track">
          {ticksIn(view, !byEvents).map((tick) => (
            <small key={tick} style={{ left: shareOf(tick, view) }}>
              {write(tick)}
            </small>
          ))}
        </span>
        <small className="times">worked</small>
        <small className="times waited">waited</small>
      </div>
      <div ref={list} className="timeline-rows" role="group" aria-label="Timeline" onKeyDown={moveFocus}>
        <ScaleContext value={scale}>
          <Loaded query={query}>
            {({ bars }) =>
              bars.length === 0 ? (
                <p className="hint">Nothing has started yet.</p>
              ) : (
                <Rows bars={bars} path={[]} depth={0} />
              )
            }
          </Loaded>
        </ScaleContext>
      </div>
    </div>
  );
}

/** The list is one stop for Tab, and the up and down keys move within it. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const buttons = [...event.currentTarget.querySelectorAll('button')];
  buttons[buttons.indexOf(event.target as HTMLButtonElement) + step]?.focus();
  event.preventDefault();
}

import { ChevronDown, ChevronRight } from 'lucide-react';
import {
  createContext,
  use,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useState,
  type CSSProperties,
  type ReactNode,
} from 'react';
import type { Bar, BarsOf, Moment, Span, Timeline } from '#libs/history';
import type { Query } from '../shell/queries.js';
import { TONES } from './parts.js';
import { exactly, shareOf } from './time-axis.js';
import { useCoalescedQuery, useInspection } from './use-run.js';
import { iterationName, numeral, pathName } from './words.js';

/** All rows share the timeline's scale. `view` and the spans are in events or in milliseconds. */
export interface Scale {
  view: Span;
  byEvents: boolean;
  spanOf: (bar: Bar) => Span;
  /** With no bar, it shows the whole run. */
  zoomTo: (bar: Bar | undefined) => void;
  pick: (bar: Bar) => void;
  /** Brings the current row into sight. */
  centre: () => void;
}

export const ScaleContext = createContext<Scale>(undefined!);

const REFRESH_MS_MIN = 500;
/** The server folds the run for each answer, so a run is refreshed a millisecond less often for so many events. */
const EVENTS_PER_MS = 20;

/** Loads one list of bars, and while it `grows`, loads it again as the run goes on. */
export function useBars(of: BarsOf, grows: boolean): Query<Timeline> {
  const { run } = useInspection();
  const [revision, setRevision] = useState(run.revision);
  const isBehind = grows && revision < run.revision;
  const catchUp = useEffectEvent(() => setRevision(run.revision));
  useEffect(() => {
    if (!isBehind) return;
    const timer = setTimeout(catchUp, Math.max(REFRESH_MS_MIN, revision / EVENTS_PER_MS));
    return () => clearTimeout(timer);
  }, [isBehind, revision]);
  return useCoalescedQuery({ of, revision: grows && revision }, (client, asked) =>
    client.runs.timeline(run.id, asked.of),
  );
}

interface Place {
  /** These are the indexes of the iterations round the rows. */
  path: number[];
  depth: number;
  outer?: Bar;
}

export function Rows({ bars, ...place }: Place & { bars: Bar[] }): ReactNode {
  return bars.map((bar, index) => (
    <Row
      key={`${bar.kind} ${bar.started_revision} ${bar.key}`}
      bar={bar}
      isFirst={index + place.depth === 0}
      {...place}
    />
  ));
}

function LoadedRows({ outer, ...place }: Place & { outer: Bar }): ReactNode {
  const { data, error } = useBars(outer.holds!, outer.ended_revision === null);
  const { centre } = use(ScaleContext);
  const { focus } = useInspection().moment;
  useLayoutEffect(() => void (holdsFocus(outer, focus) && centre()), [data === undefined]);
  if (data) return <Rows bars={data.bars} outer={outer} {...place} />;
  return <p className={error ? 'problem' : 'hint'}>{error?.message ?? 'Loading…'}</p>;
}

function Row({ bar, path, depth, outer, isFirst }: Place & { bar: Bar; isFirst: boolean }): ReactNode {
  const { moment, at, goTo, select } = useInspection();
  const { view, byEvents, spanOf, zoomTo, pick } = use(ScaleContext);
  const [chosen, setChosen] = useState<boolean>();
  const { kind, holds, status, waited_ms } = bar;
  const isOpen = holds !== undefined && (chosen ?? (bar.bars !== undefined || holdsFocus(bar, moment.focus)));
  const inner = { path: kind === 'iteration' ? [...path, holds!.index!] : path, depth: depth + 1, outer: bar };
  const name = nameOf(bar);
  const worked = bar.span[1] - bar.span[0] - waited_ms;
  const place = ([from, to]: Span): CSSProperties => ({
    left: shareOf(from, view),
    right: `calc(100% - ${shareOf(to, view)})`,
  });
  const isInView = ([from, to]: Span): boolean => to >= view[0] && from <= view[1];

  function toggle(): void {
    setChosen(!isOpen);
    // The bars of one group among many are too thin to see at the scale of all.
    if (kind === 'group') zoomTo(isOpen ? outer : bar);
  }
  function go(): void {
    pick(bar);
    if (kind === 'group') return toggle();
    select(bar.node);
    goTo(bar.ended_revision ?? bar.started_revision);
  }
  return (
    <>
      <div className="timeline-entry" style={{ '--depth': depth } as CSSProperties}>
        {holds && (
          <button
            type="button"
            className="twisty"
            tabIndex={isFirst ? 0 : -1}
            aria-label={`Bars in ${name}`}
            aria-expanded={isOpen}
            onClick={toggle}
          >
            {isOpen ? <ChevronDown size={13} /> : <ChevronRight size={13} />}
          </button>
        )}
        <button
          type="button"
          className="timeline-row"
          tabIndex={isFirst ? 0 : -1}
          aria-current={isAbout(bar, moment)}
          data-kind={kind}
          data-later={bar.started_revision > at || undefined}
          title={`${name}: ${status}, from ${exactly(bar.span[0])} to ${exactly(bar.span[1])}`}
          onClick={go}
          onDoubleClick={() => kind !== 'group' && zoomTo(bar)}
        >
          <span className="clip">
            {name} <span className="muted">{noteOf(bar, path)}</span>
          </span>
          <span className="track" data-tone={TONES[status]}>
            {isInView(spanOf(bar)) && <i style={place(spanOf(bar))} />}
            {!byEvents && bar.waits.filter(isInView).map((wait) => <i key={wait[0]} data-wait style={place(wait)} />)}
            {byEvents && isInView([at, at]) && <b style={{ left: shareOf(at, view) }} />}
          </span>
          <small className="times">{kind === 'group' ? `≤ ${exactly(bar.slowest_ms!)}` : exactly(worked)}</small>
          <small className="times waited">{waited_ms > 0 && exactly(waited_ms)}</small>
        </button>
      </div>
      {isOpen && (bar.bars ? <Rows bars={bar.bars} {...inner} /> : <LoadedRows {...inner} />)}
    </>
  );
}

function nameOf({ kind, key, holds }: Bar): string {
  if (kind === 'execution') return key.replace(/#\d+/g, '');
  if (kind === 'iteration') return iterationName(holds!.index!);
  const { within, index, from, to } = holds!;
  return `${within !== undefined && index === undefined ? 'iterations' : 'executions'} ${numeral(from! + 1)} to ${numeral(to!)}`;
}

/** A bar's colour is not all that tells how it ended. */
function noteOf({ kind, status, failed }: Bar, path: number[]): string {
  if (failed) return `${numeral(failed)} failed`;
  const where = kind === 'execution' && path.length > 0 && `iteration ${pathName(path)}`;
  return [TONES[status] !== 'success' && status, where].filter(Boolean).join(', ');
}

function isAbout({ kind, key, holds }: Bar, { event }: Moment): boolean {
  if (kind === 'group' || !('key' in event) || event.key !== key) return false;
  return 'index' in event ? event.index === holds?.index : kind === 'execution';
}

/** Whether the iteration in view lies in a bar. */
function holdsFocus({ holds }: Bar, focus: Moment['focus']): boolean {
  const { within, index, from = 0, to = Infinity } = holds!;
  const viewed = focus.find(({ key }) => key === within)?.index;
  if (viewed === undefined) return false;
  return index === undefined ? viewed >= from && viewed < to : viewed === index && to === Infinity;
}

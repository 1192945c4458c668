import { useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { ListedStep } from '#libs/client';
import { Loaded } from '../ui/states.js';
import { centre } from './event-list.js';
import { Check, TONES } from './parts.js';
import { useInspection, useCoalescedQuery } from './use-run.js';
import { duration, durationOf, numeral, pathName } from './words.js';

/** The timeline of a long run shows this many events at a time. */
const PAGE_EVENTS = 500;

/** Draws a bar for each execution that starts in the current page of events, so that parallel work lines up. */
export function Timeline(): ReactNode {
  const { run, at, goTo, select } = useInspection();
  const [byEvents, setByEvents] = useState(false);
  const after = Math.floor((at - 1) / PAGE_EVENTS) * PAGE_EVENTS;
  const query = useCoalescedQuery({ after, revision: run.revision }, async (client, stretch) => {
    const { items } = await client.runs.steps(run.id, { after: stretch.after, limit: PAGE_EVENTS });
    return items.filter(({ started_revision }) => started_revision <= stretch.after + PAGE_EVENTS);
  });
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => centre(list.current!), [at, query.data]);

  const steps = query.data ?? [];
  const now = Date.now();
  const spanOf = (step: ListedStep): [number, number] =>
    byEvents
      ? [step.started_revision, step.ended_revision ?? run.revision]
      : [Date.parse(step.started_at), step.ended_at ? Date.parse(step.ended_at) : now];
  // A loop that goes on far past this page is ignored for the scale, or all other bars would be too thin.
  const inner = steps.filter(({ ended_revision }) => (ended_revision ?? run.revision) <= after + 2 * PAGE_EVENTS);
  const from = Math.min(...steps.map((step) => spanOf(step)[0]));
  const length = Math.max(1, ...inner.map((step) => spanOf(step)[1] - from));
  const share = (value: number): string => `${Math.min(100, Math.max(0, (100 * value) / length))}%`;
  const current = steps.findLast(({ started_revision }) => started_revision <= at);

  function row(step: ListedStep): ReactNode {
    const [start, end] = spanOf(step);
    return (
      <button
        key={step.key}
        type="button"
        tabIndex={step === current ? 0 : -1}
        aria-current={step === current}
        data-future={step.started_revision > at || undefined}
        title={`${step.key}: ${step.status}`}
        onClick={() => (select(step.node), goTo(step.ended_revision ?? step.started_revision))}
      >
        <span className="clip" style={{ paddingLeft: 10 * step.iteration_path.length }}>
          {step.key.replace(/#\d+/, '')}{' '}
          {step.within && <span className="muted">iteration {pathName(step.iteration_path)}</span>}
        </span>
        <span className="track grow">
          <i data-tone={TONES[step.status]} style={{ left: share(start - from), right: share(from + length - end) }} />
          {byEvents && <b style={{ left: share(at - from) }} />}
        </span>
        <small className="muted">{durationOf(step) || step.status}</small>
      </button>
    );
  }

  return (
    <div className="timeline">
      <div className="row spread hint">
        <span>
          {run.revision > PAGE_EVENTS
            ? `Started in events ${numeral(after + 1)} to ${numeral(Math.min(after + PAGE_EVENTS, run.revision))}`
            : 'Every execution'}
          {!byEvents && steps.length > 0 && `, over ${duration(length)}`}
        </span>
        <Check checked={byEvents} onChange={setByEvents}>
          Scale by events
        </Check>
      </div>
      <div ref={list} className="choices" role="group" aria-label="Timeline">
        <Loaded query={query}>
          {() => (steps.length === 0 ? <p className="hint">Nothing starts in this stretch.</p> : steps.map(row))}
        </Loaded>
      </div>
    </div>
  );
}

import { useLayoutEffect, useRef, type ReactNode } from 'react';
import { Loaded } from '../ui/states.js';
import { sentenceOf, tellsOfFailure } from './sentences.js';
import { useInspection, useCoalescedQuery } from './use-run.js';
import { duration, numeral } from './words.js';

/** Three blocks of events are loaded, with the current event in the middle one, so that most moves need no request. */
const BLOCK = 30;

/** Lists the events around the current moment. */
export function EventList(): ReactNode {
  const { run, added, at, goTo } = useInspection();
  const after = Math.max(0, Math.floor(at / BLOCK) - 1) * BLOCK;
  const limit = Math.min(3 * BLOCK, run.revision - after);
  const query = useCoalescedQuery({ after, limit }, (client, stretch) => client.runs.events(run.id, stretch));
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => centre(list.current!), [at, query.data]);
  const began = Date.parse(run.started_at);
  return (
    <div ref={list} className="choices event-list" role="group" aria-label="Events" tabIndex={0}>
      <Loaded query={query}>
        {({ items }) =>
          items.map((event) => (
            <button
              key={event.revision}
              type="button"
              tabIndex={-1}
              aria-current={event.revision === at}
              data-future={event.revision > at || undefined}
              data-failure={tellsOfFailure(event) || undefined}
              title={event.type}
              onClick={() => goTo(event.revision)}
            >
              <code className="muted">{numeral(event.revision)}</code>
              <span className="clip grow">{sentenceOf(event, added)}</span>
              {'at' in event && <small className="muted">+{duration(Math.max(0, event.at - began))}</small>}
            </button>
          ))
        }
      </Loaded>
    </div>
  );
}

/** Brings a list's current row to its middle, if it is near an edge or out of sight. */
export function centre(list: HTMLElement): void {
  const row = list.querySelector<HTMLElement>('[aria-current=true]');
  if (!row) return;
  const { top: start, height } = row.getBoundingClientRect();
  const top = start - list.getBoundingClientRect().top;
  if (top < height || top > list.clientHeight - 2 * height) list.scrollTop += top - (list.clientHeight - height) / 2;
}

import { EVENT_VERSION, type RunEvent } from '#libs/engine';
import { StoreError, type Batch, type StoredEvent } from '#libs/event-store';

/** A batch's events in the current format. This is the only place that knows of the older ones. */
export function eventsOf<E extends StoredEvent>({ stream, version, events }: Batch<E>): E[] {
  if (version === EVENT_VERSION) return events;
  if (version === 1) return events.map(fromFormat1 as (event: StoredEvent) => StoredEvent) as E[];
  const message = `The stream ${stream} is in format ${version}, and this Eddy reads up to ${EVENT_VERSION}. Upgrade Eddy.`;
  throw new StoreError(message, false);
}

function fromFormat1(event: RunEvent | { type: 'waiters_stirred' }): RunEvent | { type: 'waits_ended' } {
  switch (event.type) {
    case 'run_started':
      return { ...event, keyed_by_order: true };
    // A child did not say whether it had undone a step, so one that stopped short is taken to have.
    case 'child_ended':
      return event.ending.status === 'completed' ? event : { ...event, compensated: true };
    case 'waiters_stirred':
      return { type: 'waits_ended' };
    default:
      return event;
  }
}

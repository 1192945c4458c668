import type { EventOf } from '../events.js';
import type { RunState } from '../state/run-state.js';

/** What a completed child hands to the frame that undoes it. */
export function undosOf({ root }: RunState): Pick<EventOf<'undos_read'>, 'undos' | 'unsure'> {
  const undos = (root.compensations?.undos ?? []).map((undo) => {
    if ('child' in undo) return { key: undo.key, child: undo.child };
    const { key, call, idempotency_key } = undo;
    const { handler, timeout_seconds, retry } = undo.spec;
    return { key, call, idempotency_key, spec: { handler, timeout_seconds, retry } };
  });
  return { undos, unsure: root.compensations?.unsure ?? [] };
}

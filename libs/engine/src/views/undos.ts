import type { EventOf } from '../events.js';
import { specOf } from '../state/compensations.js';
import type { RunState } from '../state/run-state.js';

/** What a completed child hands to the frame that undoes it. */
export function undosOf({ root }: RunState): Pick<EventOf<'undos_read'>, 'undos' | 'unsure'> {
  const undos = (root.compensations?.undos ?? []).map((undo) => {
    if ('child' in undo) return { key: undo.key, child: undo.child };
    const { key, call, idempotency_key } = undo;
    return { key, call, idempotency_key, spec: specOf(undo.spec) };
  });
  return { undos, unsure: root.compensations?.unsure ?? [] };
}

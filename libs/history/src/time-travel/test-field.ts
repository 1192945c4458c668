import { Probe, type Draft, type RunState, type Trial, type TrialResult } from '#libs/engine';
import { measure, MIB } from '#libs/json';
import { Refusal, type RunReader } from '#libs/runtime';
import { cursorOf, PAGE_SIZE, placeOf, type Page, type PageOptions } from '../queries/page.js';
import { before } from './seek.js';

export type FieldValue = Omit<Trial, 'evaluate'> & TrialResult;

/** A page ends early once its values have cost this much. */
const OPERATIONS_MAX = 1_000_000;
const BYTES_MAX = MIB;
/** Asking whether a node is done with takes time by the number of open executions, so it is asked only this often. */
const LOOK_EVENTS = 4096;

/** Gives a draft's value at each moment at which the run evaluated that field, in order. */
export async function testField(
  reader: RunReader,
  runId: string,
  draft: Draft,
  { cursor, limit = PAGE_SIZE }: PageOptions = {},
): Promise<Page<FieldValue>> {
  const [skipped = 0] = placeOf(cursor) ?? [];
  const latest = await reader.find(runId);
  const { node } = new Probe(latest, draft, () => {});
  if (!node && draft.node !== undefined)
    throw Refusal.of('unknown_node', `The flow of run ${runId} has no node ${draft.node}.`);

  const startsIn = ({ starts }: RunState): number => starts.get(node!.id) ?? 0;
  const state = await before(reader, runId, (at) => (node ? startsIn(at) > 0 : at.stop !== undefined || !!at.over));
  // A compensation may be tried again long after its step has ended.
  const isDoneWith = (): boolean =>
    node !== undefined &&
    draft.field[0] !== 'compensate' &&
    startsIn(state) >= startsIn(latest) &&
    ![...state.open.values()].some((execution) => execution.node.id === node.id);

  const items: FieldValue[] = [];
  let [seen, bytes, hasMore] = [0, 0, false];
  const probe: Probe = new Probe(state, draft, ({ evaluate, ...place }) => {
    if (seen++ < skipped) return;
    hasMore = items.length === limit || bytes > BYTES_MAX || probe.operations > OPERATIONS_MAX;
    if (hasMore) return;
    items.push({ ...place, ...evaluate() });
    bytes += measure(items.at(-1)!.value ?? null);
  });
  await reader.fold(state, {
    before: (event) => probe.before(event),
    after: (event) => {
      probe.after(event);
      return hasMore || (state.revision % LOOK_EVENTS === 0 && isDoneWith());
    },
  });
  return { items, next_cursor: hasMore ? cursorOf(skipped + items.length) : null };
}

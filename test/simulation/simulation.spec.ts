import { describeFailure, simulate } from './simulate.js';
import type { Sabotage, World } from './world.js';

const SEEDS = 300;

it(`holds every invariant over ${SEEDS} seeds, which between them meet every fault and kind of work`, async () => {
  const failures: string[] = [];
  const met = new Set<string>();
  let faults: string[] = [];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { world, violations } = await simulate(seed);
    if (violations.length > 0) failures.push(describeFailure(seed, violations));
    faults = Object.keys(world.scenario.rates);
    for (const fault of Object.keys(world.struck)) met.add(fault);
    for (const { events, isTrimmed } of world.appends) {
      if (isTrimmed) met.add('trimmed');
      for (const { type, uncalled } of events) met.add(uncalled ? 'uncalled' : type);
    }
  }
  expect(failures.join('\n')).toBe('');
  const work = ['undo_started', 'event_received', 'run_queued', 'credits_granted', 'child_ended', 'attempt_isolated'];
  const upkeep = ['snapshot_taken', 'finished_forgotten', 'trimmed', 'uncalled'];
  expect([...faults, ...work, ...upkeep].filter((name) => !met.has(name))).toEqual([]);
}, 400_000);

it('gives the same history for the same seed, and another for another', async () => {
  const historyOf = ({ appends, calls, answers }: World) =>
    JSON.stringify([appends.map(({ stream, events }) => [stream, events]), calls, answers]);
  const histories = [];
  for (const seed of [1, 2, 3, 4, 5, 1, 2, 3, 4, 5]) histories.push(historyOf((await simulate(seed)).world));
  expect([new Set(histories).size, histories.slice(0, 5).join() === histories.slice(5).join()]).toEqual([5, true]);
});

const SABOTAGES: [invariant: string, how: string, sabotage: Sabotage][] = [
  [
    'stored before done',
    'the store answers before it has stored a step',
    ({ store }) => ({
      store: {
        ...store,
        append: async (append) => {
          const stored = store.append(append);
          if (append.events.some(({ type }) => type === 'attempt_started')) stored.catch(() => {});
          else await stored;
        },
      },
    }),
  ],
  [
    'one owner',
    'every other process looks dead',
    ({ presence }) => ({ presence: { ...presence, isAlive: () => false } }),
  ],
  [
    'a rerun keeps its key',
    'each process makes up its own keys',
    ({ handlers, presence }) => ({
      handlers: {
        ...handlers,
        start: (call, done) =>
          handlers.start({ ...call, idempotencyKey: call.idempotencyKey + presence.enter() }, done),
      },
    }),
  ],
  [
    'a handover repeats no step',
    'the new owner does not wait for the old one',
    ({ assignment }) => ({ assignment: assignment && { ...assignment, isMember: () => false } }),
  ],
  ['credits add up', 'runs settle for nothing', rewriting('credits_settled', { credits: 0 })],
  ['gate limits', 'gates are stored as wider than they are', rewriting('gate_entered', { limit: 9 })],
  ['replay agrees', 'decisions are stored otherwise than made', rewriting('iteration_ended', { value: -1 })],
  ['every run ends', 'no alarm rings', ({ clock }) => ({ clock: { ...clock!, setAlarm: () => () => {} } })],
];

/** Changes the events of one type on their way to the store. */
function rewriting(type: string, change: object): Sabotage {
  const rewrite = (event: any) => (event.type === type ? Object.assign(event, change) : event);
  return ({ store }) => ({
    store: { ...store, append: (append) => store.append({ ...append, events: append.events.map(rewrite) }) },
  });
}

it.each(SABOTAGES)('finds "%s" broken when %s', async (invariant, _, sabotage) => {
  let found: string | undefined;
  for (let seed = 1; seed <= SEEDS && !found; seed++)
    found = (await simulate(seed, sabotage)).violations.find((violation) => violation.startsWith(`${invariant}:`));
  expect(found).toBeDefined();
});

import { openMemoryStore } from '#libs/event-store';
import { organisationStore } from '#libs/runtime';
import { Cursor } from '../src/triggers/cursor.js';

const HOUR = 3_600_000;

it("keeps a schedule's place, leaps and early ticks in a stream that stays short", async () => {
  const store = organisationStore(openMemoryStore(), 'default');
  const cursor = new Cursor({ ...store, checkpointEvents: 4 }, 'schedule-1');
  await cursor.append({ type: 'schedule_reached', at: 0 });
  await cursor.append({ type: 'schedule_leapt', from: 0, to: 100 * HOUR });
  for (let hours = 100; hours <= 150; hours++) await cursor.append({ type: 'schedule_reached', at: hours * HOUR });
  await new Cursor(store, 'schedule-1').append({ type: 'schedule_rewound', at: HOUR });
  await cursor.compact();

  const restored = new Cursor(store, 'schedule-1');
  await restored.sync();
  expect([restored.at, restored.doubted, restored.timesEarly(120 * HOUR)]).toEqual([0, -Infinity, 1]);
  const stored = [];
  for await (const { events } of store.read('schedule-1')) stored.push(...events);
  expect(stored).toHaveLength(1);
});

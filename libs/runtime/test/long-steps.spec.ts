import { World } from './world.js';

const flowOf = (step: object) => ({
  name: 'f',
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'a', type: 'step', handler: 'long', ...step },
  ],
  edges: ['start -> a'],
});
const never = new Promise(() => {});

describe('a checkpoint', () => {
  it('reaches the next attempt, and a retry of the run', async () => {
    const seen: unknown[] = [];
    const long = async (_: unknown, ctx: any) => {
      seen.push(ctx.lastCheckpoint);
      await ctx.checkpoint({ next: (ctx.lastCheckpoint?.next ?? 0) + 1 });
      if (seen.length < 3) throw new Error('boom');
    };
    const world = new World();
    const process = world.boot({ handlers: { long } });
    await process.start('r', flowOf({ retry: { attempts: 2 } }));
    await world.pass();
    await process.settle(process.runtime.retry('r', { id: 'again' }));
    await process.settle(process.runtime.retry('again', { id: 'anew', from: 'a' }));
    expect(seen).toEqual([undefined, { next: 1 }, { next: 2 }, undefined]);
    expect((await process.show('again')).status).toBe('completed');
  });

  it.each([1, 8192])('resolves only once it would survive a crash, with snapshots every %i events', async (every) => {
    const world = new World();
    let saved = 0;
    const long = async (_: unknown, ctx: any) => {
      for (;;) {
        await ctx.checkpoint(saved + 1);
        saved += 1;
      }
    };
    const first = world.boot({ handlers: { long }, snapshotEvents: every });
    first.meddle = (append, store) => (saved === 5 ? (never as never) : store());
    await first.start('r', flowOf({}));
    await world.quiet();
    first.kill();
    const second = world.boot({ handlers: { long: (_, ctx) => ctx.lastCheckpoint } });
    await second.settle(second.runtime.resume('r'));
    expect([saved, (await second.show('r')).by.a!.output]).toEqual([5, 5]);
  });

  it('stores only the last of many that are not awaited', async () => {
    const long = async (_: unknown, ctx: any) => {
      await Promise.all(Array.from({ length: 1000 }, (_, index) => ctx.checkpoint(index)));
    };
    const process = new World().boot({ handlers: { long } });
    await process.settle(process.start('r', flowOf({})));
    const values = [];
    for await (const event of process.runtime.reader.events('r'))
      if (event.type === 'checkpoint_saved') values.push(event.value);
    expect(values).toEqual([999]);
  });
});

it("reports a child's progress to the child and to its parent", async () => {
  const seen: string[] = [];
  const process = new World().boot({
    handlers: { long: (_, ctx) => ['x', 'y'].forEach(ctx.progress) },
    onProgress: ({ run_id, key, index, data }) => seen.push(`${run_id} ${key} ${index} ${data as string}`),
  });
  const nodes = [
    { id: 'start', type: 'start' },
    { id: 'sub', type: 'subflow', flow: 'f' },
  ];
  await process.settle(process.start('r', { name: 'p', nodes, edges: ['start -> sub'] }, { f: flowOf({}) }));
  expect(seen).toEqual(['r~sub a 0 x', 'r sub/a 0 x', 'r~sub a 1 y', 'r sub/a 1 y']);
});

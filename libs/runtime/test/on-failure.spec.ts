import { World } from './world.js';

const alert = { do: [{ step: 'work', params: { about: '{{ inputs.run }}' } }] };
const failing = { name: 'f', on_failure: 'alert', labels: { shop: 'a' }, do: [{ id: 'x', fail: 'No stock.' }] };

async function runsIn({ store }: World) {
  const ids = new Set<string>();
  for await (const { stream } of store.readAll({ prefix: 'run-' })) ids.add(stream.slice(4));
  return [...ids];
}

it.each([{}, { concurrency: {} }])(
  'starts the flow once, whichever append its process dies at, with %j',
  async (more) => {
    for (let lifespan = 1; lifespan <= 12; lifespan++) {
      const world = new World();
      const first = world.boot();
      first.lifespan = lifespan;
      void first.start('r', { ...failing, ...more }, { alert });
      await world.quiet();
      first.kill();
      const second = world.boot();
      await second.settle(second.start('r', { ...failing, ...more }, { alert }));
      const [, started, ...others] = await runsIn(world);
      await second.settle(second.runtime.resume(started!));
      expect([(await second.show('r')).status, (await second.show(started!)).status, others]).toEqual([
        'failed',
        'completed',
        [],
      ]);
      expect(world.calls.at(-1)!.params.about).toEqual({
        ...{ id: 'r', flow: 'f', version: null, status: 'failed', labels: { shop: 'a' }, uncompensated: [] },
        error: expect.objectContaining({ node: 'x', message: 'No stock.' }),
      });
    }
  },
);

it('starts it for a halt, and not for a success, a cancel or a child', async () => {
  const world = new World();
  const process = world.boot();
  const start = (id: string, entry: object, more = {}) =>
    process.start(id, { on_failure: 'alert', do: [entry], ...more }, { alert, failing });
  await start('halts', { wait: 60 }, { max_ms: 10 });
  await start('succeeds', { step: 'echo' });
  await start('cancelled', { wait: 60 });
  await process.runtime.cancel('cancelled');
  await start('parent', { subflow: 'failing' });
  await world.pass(10);
  expect(world.calls.map(({ params }) => `${params.about.id} ${params.about.status}`).sort()).toEqual([
    'halts halted',
    'parent failed',
  ]);
});

it('starts nothing when that flow fails, or a retry of it', async () => {
  const world = new World();
  const process = world.boot();
  await process.start('r', failing, { alert: failing });
  await world.quiet();
  await process.settle(process.runtime.retry((await runsIn(world))[1]!));
  await world.quiet();
  expect(await runsIn(world)).toHaveLength(3);
});

it('refuses a flow that is missing or needs other inputs', () => {
  const process = new World().boot();
  expect(() => process.compile(failing)).toThrow(/no flow "alert"/);
  const needy = { ...alert, inputs: { run: { type: 'object' }, channel: { type: 'string', required: true } } };
  expect(() => process.compile(failing, { alert: needy })).toThrow(/must take the input "run".*channel/);
});

import { chain, serveHere, type TestServer } from './support.js';

let eddy: TestServer;
let goOn: () => void;

beforeAll(async () => {
  eddy = await serveHere({
    handlers: {
      async talk(_, ctx) {
        ctx.progress('early');
        await new Promise<void>((resolve) => (goOn = resolve));
        ctx.progress({ password: 'hunter2' });
        ctx.log.debug('Said it.', { password: 'hunter2' });
      },
    },
  });
  await eddy.client.flows.commit('talks', chain({ a: { type: 'step', handler: 'talk' } }));
});

it("gives a step's progress in its place among the events, and keeps only its log", async () => {
  const { id } = await eddy.client.runs.start('talks');
  const seen: unknown[] = [];
  for await (const { event, data } of eddy.client.runs.live(id)) {
    if (event === 'event' && data.type.startsWith('attempt_')) seen.push(data.type);
    if (event !== 'step_progress') continue;
    seen.push([data.key, data.index, data.data]);
    goOn();
  }
  expect(seen).toEqual(['attempt_started', ['a', 0, 'early'], ['a', 1, { password: '***' }], 'attempt_ended']);
  const { attempt_log } = await eddy.client.runs.step(id, 'a');
  expect(attempt_log[0]!.logs).toMatchObject([{ level: 'debug', message: 'Said it.', data: { password: '***' } }]);
});

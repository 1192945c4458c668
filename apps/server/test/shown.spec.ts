import fc from 'fast-check';
import { MASK } from '#libs/engine';
import { mask } from '#libs/handlers';
import type { Json } from '#libs/json';
import { chain, serveHere, type TestServer } from './support.js';

const HIDDEN = 'hunter2-hunter2';

let eddy: TestServer;
beforeAll(async () => (eddy = await serveHere({ handlers: { big: () => ({ text: 'x'.repeat(150_000) }) } })));

it.each([
  'password',
  'DB_PASSWORD',
  'accessToken',
  'x-api-key',
  'apiKey',
  'client_secret',
  'Authorization',
  'set-cookie',
])('masks %s', (key) => expect(mask({ list: [{ [key]: { any: 1 } }] })).toEqual({ list: [{ [key]: MASK }] }));

it.each(['key', 'max_tokens', 'idempotency_key', 'token_count', 'author', 'secretary', 'passed', 'tokenizer'])(
  'leaves %s',
  (key) => expect(mask({ [key]: 'value' })).toEqual({ [key]: 'value' }),
);

it('never changes what it masks', () => {
  const key = fc.constantFrom('token', '__proto__', 'a');
  const values = fc.anything({ key, values: [fc.integer(), fc.constant(null)] }).map((value) => JSON.stringify(value));
  fc.assert(
    fc.property(values, (text) => {
      const value = JSON.parse(text) as Json;
      expect(JSON.stringify(mask(value))).not.toMatch(/"token":[-\d[{]/);
      expect(JSON.stringify(value)).toBe(text);
    }),
    { seed: 1 },
  );
});

it('masks everything that is read of a run but its outputs', async () => {
  const { flows, runs, vars } = eddy.client;
  await vars.set('api_token', HIDDEN);
  await flows.commit('child', chain({}, { outputs: { token: 'inputs.token' } }));
  await flows.commit('logs-in', {
    nodes: [
      { id: 'start', type: 'start' },
      {
        id: 'keep',
        type: 'set_vars',
        assignments: [
          { name: 'secret', expr: 'vars.api_token' },
          { name: 'user', expr: 'inputs.users[0]' },
        ],
      },
      { id: 'sub', type: 'subflow', flow: 'child', params: { token: '{{ run.vars.secret }}' } },
      { id: 'each', type: 'foreach', items_expr: 'inputs.users', collect: 'get_token' },
      {
        id: 'get_token',
        type: 'step',
        handler: 'echo',
        params: { password: '{{ loop.item.password }}', max_tokens: 5 },
      },
    ],
    edges: [
      'start -> keep',
      'keep -> sub',
      'sub -> each',
      'each.loop -> get_token',
      'get_token -> each',
      'each.done -> END',
    ],
    outputs: { token: '"the-author-shows-this"' },
  });
  const run = await runs.start('logs-in', { inputs: { users: [{ password: HIDDEN }] } }, { wait: 30 });
  const { id, revision } = run;
  expect(run).toMatchObject({
    outputs: { token: 'the-author-shows-this' },
    vars: { secret: MASK, user: { password: MASK } },
  });

  const shown: unknown[] = [
    await vars.all(),
    await runs.get(id),
    await runs.replay(id),
    await runs.source(id),
    await runs.audit(id),
  ];
  const steps = await runs.steps(id);
  const events = await runs.events(id);
  shown.push(steps, events, await runs.iterations(id, 'each'));
  for (const { key } of steps.items) shown.push(await runs.step(id, key));
  for (let at = 1; at <= revision; at++) shown.push(await runs.moment(id, at), await runs.get(id, { at }));
  for await (const event of runs.live(id)) shown.push(event);
  expect(shown.filter((reply) => JSON.stringify(reply).includes(HIDDEN))).toEqual([]);

  expect(steps.items.at(-1)).toMatchObject({ key: 'get_token', output: { password: MASK, max_tokens: 5 } });
  expect(events.items.at(-1)).toMatchObject({ ending: { outputs: run.outputs } });
  expect((await runs.moment(id)).nodes.get_token).toMatchObject({ status: 'succeeded' });
  expect((await flows.checkExpression({ expression: 'run.vars.secret', run_id: id })).value).toBe(HIDDEN);
});

it("masks a child's outputs by name, as in its parent's step", async () => {
  const { flows, runs } = eddy.client;
  await flows.commit('issues', chain({}, { outputs: { token: `'hunter2-' ~ 'hunter2'`, user: '"ann"' } }));
  await flows.commit('asks', chain({ sub: { type: 'subflow', flow: 'issues' } }));
  const { output, child } = await runs.step((await runs.start('asks', {}, { wait: 30 })).id, 'sub');
  const run = await runs.get(child!);
  expect([output, run.outputs]).toEqual(Array(2).fill({ token: MASK, user: 'ann' }));

  const shown: unknown[] = [await runs.replay(run.id), await runs.events(run.id), await runs.get(run.id, { wait: 1 })];
  for (let at = 1; at <= run.revision; at++) shown.push(await runs.moment(run.id, at), await runs.get(run.id, { at }));
  for await (const event of runs.live(run.id)) shown.push(event);
  expect(shown.filter((reply) => JSON.stringify(reply).includes(HIDDEN))).toEqual([]);
});

it('cuts a long value in lists, and gives all of it for one step', async () => {
  const { flows, runs } = eddy.client;
  await flows.commit('big', chain({ a: { handler: 'big' } }, { outputs: { text: 'a.text' } }));
  const { id } = await runs.start('big', {}, { wait: 30 });
  const [start, a] = (await runs.steps(id)).items;
  expect([start!.truncated, a!.truncated, (a!.output as string).length]).toEqual([undefined, true, 100_000]);
  const cut = (await runs.events(id)).items.filter(({ truncated }) => truncated);
  expect(cut.map(({ type }) => type)).toEqual(['attempt_ended', 'run_ended']);
  expect(((await runs.step(id, 'a')).output as any).text).toHaveLength(150_000);
});

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { folderPresence, openSqliteStore } from '#libs/event-store';
import { compileFlow } from '#libs/flow';
import { HandlerRegistry } from '#libs/handlers';
import { organisationStore, Runtime } from '#libs/runtime';
import { createEngine, WorkflowBuilder, type Engine, type EngineOptions } from '#libs/sdk';
import { chain as chainOf, Sandbox } from '../../../test/support/eddy.js';

const chain = (...nodes: Parameters<typeof chainOf>): any => chainOf(...nodes);

let box: Sandbox;
const engines: Engine[] = [];
const open = (options: EngineOptions = {}) => engines[engines.push(createEngine({ data: box.data, ...options })) - 1]!;
const closeAll = () => Promise.all(engines.splice(0).map((engine) => engine.close()));
const nap = chain({ id: 'nap', type: 'wait', duration: 0.2 });
const paid = (timeout_seconds: number) =>
  new WorkflowBuilder().waitEvent('paid', { correlation: '{{ run.id }}', timeout_seconds });

beforeEach(() => (box = new Sandbox()));
afterEach(closeAll);

async function ended(engine: Engine, id: string) {
  while ((await engine.show(id)).ended_at === null) await sleep(20);
  return (await engine.show(id)).status;
}

it('carries on the waits of an earlier engine, with their timers and events', async () => {
  const first = open({ flows: { child: nap } });
  await first.run(paid(600), { runId: 'paid' });
  await first.run(paid(0.4), { runId: 'late' });
  await first.start(chain({ id: 'sub', type: 'subflow', flow: 'child' }), { runId: 'parent' });
  await closeAll();
  const engine = open();
  expect([await ended(engine, 'late'), await ended(engine, 'parent')]).toEqual(['failed', 'completed']);
  await sleep(600);
  await engine.emit('paid', { correlation: 'paid' });
  expect(await ended(engine, 'paid')).toBe('completed');
});

it("leaves the runs of a server, of the command and of other organisations, and takes those that don't say", async () => {
  const store = openSqliteStore(box.data);
  const presence = folderPresence(box.data);
  const handlers = new HandlerRegistry();
  const starters = {
    server: [{ serves: true }, {}],
    command: [{ startedBy: 'command' }, {}],
    'old-server': [{}, { version: 1 }],
    'old-library': [{}, {}],
  } as const;
  for (const [id, [options, start]] of Object.entries(starters)) {
    const runtime = new Runtime({ store, presence, handlers, ...options });
    await runtime.start(() => compileFlow(nap, { handlers: handlers.declarations }).bundle!, { id, ...start });
    await runtime.close();
  }
  const acme = new Runtime({ store: organisationStore(store, 'acme'), presence, handlers });
  await acme.start(() => compileFlow(nap, { handlers: handlers.declarations }).bundle!, { id: 'theirs' });
  await acme.close();

  const onError = jest.fn();
  const engine = open({ onError });
  expect(await ended(engine, 'old-library')).toBe('completed');
  await sleep(300);
  const left = await Promise.all(['server', 'command', 'old-server'].map((id) => engine.show(id)));
  left.push(await acme.reader.show('theirs'));
  expect([left.map(({ status }) => status), onError.mock.calls]).toEqual([Array(4).fill('running'), []]);
  presence.close();
  await store.close();
});

it('marks the runs of the command, which itself recovers nothing', async () => {
  await open().start(nap, { runId: 'left' });
  await closeAll();
  await box.eddy(['run', box.write('f.yaml', chain({ id: 'nap', type: 'wait', duration: 0.6 })), '--run-id', 'r']);
  expect((await box.eddy(['events', 'r', '--json'])).json[0].started_by).toBe('command');
  expect((await box.eddy(['show', 'left', '--json'])).json.status).toBe('running');
});

it('takes a run only when the engine that has it lets go, even in a folder that was empty', async () => {
  const calls: string[] = [];
  const engine = open({ handlers: { work: () => calls.push('second') } });
  const owner = open({ handlers: { work: () => (calls.push('first'), new Promise(() => {})) } });
  await owner.start(chain({ id: 'a', handler: 'work' }), { runId: 'r' });
  await sleep(600);
  expect(calls).toEqual(['first']);
  await owner.close();
  expect([await ended(engine, 'r'), calls]).toEqual(['completed', ['first', 'second']]);
});

it('leaves a run whose handlers it lacks, says so once, and can still cancel it', async () => {
  await open({ handlers: { own: () => new Promise(() => {}) } }).start(chain({ id: 'a', handler: 'own' }), {
    runId: 'r',
  });
  await closeAll();
  const onError = jest.fn();
  const engine = open({ onError });
  await sleep(1200);
  expect(onError.mock.calls).toEqual([[expect.objectContaining({ code: 'unknown_handler' }), 'r']]);
  expect((await engine.cancel('r')).status).toBe('cancelled');
});

it('lets a recovered step finish when it is closed', async () => {
  const flow = chain({ id: 'nap', type: 'wait', duration: 0.1 }, { id: 'a', handler: 'pay', on_interrupt: 'fail' });
  await open({ handlers: { pay: () => 1 } }).start(flow, { runId: 'r' });
  await closeAll();
  await new Promise((called) => open({ handlers: { pay: () => (called(0), sleep(100)) } }));
  await closeAll();
  expect((await open().show('r')).status).toBe('completed');
});

it('leaves compensations that it was told to put off', async () => {
  const flow = new WorkflowBuilder().step('echo', { compensate: { handler: 'echo' } }).approval('?');
  await open().run(flow, { runId: 'r' });
  await closeAll();
  const engine = open();
  await engine.cancel('r', { compensate: false });
  await sleep(600);
  expect([(await engine.show('r')).status, (await engine.resume('r')).status]).toEqual(['running', 'cancelled']);
});

it('makes no folder until something is stored, and no read models for its own runs', async () => {
  const engine = open();
  await sleep(300);
  expect(existsSync(box.data)).toBe(false);
  await engine.run(chain({ id: 'nap', type: 'wait', duration: 0.4 }));
  expect(existsSync(join(box.data, 'history.db'))).toBe(false);
});

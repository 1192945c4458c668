import fc from 'fast-check';
import { blocks, flowOf, type Block } from '../../engine/test/generated-flows.js';
import { modelOf } from '../../engine/test/model.js';
import { start } from '../../engine/test/rig.js';
import { World, type Call, type Process } from './world.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 40);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);

/** Runs a flow to its end, approving all that it asks. The first process dies after `lifespan` appends. */
async function live(block: Block, lifespan: number, sleepy?: boolean, atRest?: typeof checkWaiting) {
  const world = new World();
  const { flow, subflows } = flowOf(block);
  let process: Process = Object.assign(world.boot({ sleepy }), { lifespan });
  const bundle = process.compile(flow, subflows);
  const ignoreDeath = (work: Promise<unknown>) => void work.catch((error) => process.errors.push(error));
  ignoreDeath(process.runtime.start(() => bundle, { id: 'r' }));
  for (let rounds = 0; rounds < 2000; rounds++) {
    await world.quiet();
    expect(process.errors).toEqual([]);
    if (process.dead) {
      process = world.boot({ sleepy });
      ignoreDeath(process.runtime.start(() => bundle, { id: 'r' }));
      continue;
    }
    const { ended_at, waiting } = await process.runtime.reader.show('r');
    if (ended_at) return { world, process, run: await process.show('r') };
    await atRest?.(world, process);
    if (waiting[0]) ignoreDeath(process.approve('r', waiting[0].key));
    else expect(await world.pass()).toBe(true);
  }
  throw new Error('The run did not end.');
}

async function runIds(world: World) {
  const ids = new Set<string>();
  for await (const { stream } of world.store.readAll({ prefix: 'run-' })) ids.add(stream.slice('run-'.length));
  return ids;
}

/** The root lists exactly what it and all the runs beneath it wait for themselves. */
async function checkWaiting(world: World, { runtime: { reader } }: Process) {
  const keysOf = async (id: string) => (await reader.show(id)).waiting.map(({ key }) => key);
  const own: string[] = [];
  for (const id of await runIds(world))
    for (const key of await keysOf(id)) if (!key.includes('/')) own.push([...id.split('~').slice(1), key].join('/'));
  expect((await keysOf('r')).sort()).toEqual(own.sort());
}

function checkCalls(calls: Call[], model: ReturnType<typeof modelOf>, crashed: boolean) {
  const steps = calls.filter(({ params }) => params.tag);
  const undos = calls.filter(({ params }) => params.undoes).map(({ params }) => params.undoes);
  expect([...new Set(steps.map(({ params }) => params.tag))].sort()).toEqual(model.calls.toSorted());
  expect(new Set(steps.map(({ params, idempotencyKey }) => `${params.tag} ${idempotencyKey}`)).size).toBe(
    model.calls.length,
  );
  expect(new Set(steps.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(model.calls.length);
  if (!crashed) expect(new Set(calls.map((call) => `${call.idempotencyKey} ${call.attempt}`)).size).toBe(calls.length);

  // Handlers here finish in the order in which they are called, so a step's last call says when it succeeded.
  const succeeded = (tag: string) => steps.findLastIndex(({ params }) => params.tag === tag);
  // The steps of a child are undone together, so only those of one run are compared.
  const runOf = (tag: string) => tag.slice(0, tag.lastIndexOf('/') + 1);
  const groups = model.undone.flatMap((tags) => tags.map((tag) => tags.filter((other) => runOf(other) === runOf(tag))));
  expect([...new Set(undos)].sort()).toEqual(model.undone.flat().sort());
  for (const frame of groups) {
    expect([...new Set(undos.filter((tag) => frame.includes(tag)))]).toEqual(
      frame.toSorted((a, b) => succeeded(b) - succeeded(a)),
    );
  }
}

it('comes to the same run after a crash at any append, and compensates exactly the failed frames in reverse', async () => {
  const small = blocks({ races: false, subflows: true }).filter((block) => modelOf(block).calls.length < 25);
  await fc.assert(
    fc.asyncProperty(small, fc.boolean(), async (block, sleepy) => {
      const model = modelOf(block);
      const whole = await live(block, Infinity, sleepy);
      expect(whole.run).toMatchObject({ status: model.status });
      expect(whole.run.vars).toEqual(model.vars);
      checkCalls(whole.world.calls, model, false);

      for (let lifespan = 1; lifespan < Math.min(whole.world.appends, 60); lifespan++) {
        const { run, world, process } = await live(block, lifespan, sleepy);
        expect([run.status, run.vars, run.usage]).toEqual([model.status, model.vars, whole.run.usage]);
        checkCalls(world.calls, model, true);
        for (const { child } of run.steps!) if (child) await process.runtime.reader.replay(child);
        await world.store.close();
      }
    }),
    { seed, numRuns },
  );
}, 600_000);

it('lists what its children wait for and leaves none running, whatever races and wherever it crashes', async () => {
  await fc.assert(
    fc.asyncProperty(
      blocks({ races: true, subflows: true }),
      fc.integer({ min: 1, max: 40 }),
      async (block, lifespan) => {
        const { world, process } = await live(block, lifespan, undefined, checkWaiting);
        for (const id of await runIds(world)) expect((await process.runtime.reader.replay(id)).ended_at).not.toBeNull();
      },
    ),
    { seed, numRuns: numRuns * 3 },
  );
}, 600_000);

it('wakes exactly one waiter with each event, through crashes, repeats and cancellations', async () => {
  const flow = {
    nodes: [start, { id: 'w', type: 'wait_event', event: 'paid', correlation: 'c', timeout_seconds: 100 }],
    edges: ['start -> w'],
    outputs: { got: 'w.data' },
  };
  const move = fc.oneof(
    fc.record({ kind: fc.constantFrom('start', 'start', 'emit', 'emit', 'cancel', 'resume'), n: fc.nat(5) }),
    fc.record({ kind: fc.constant('pass'), n: fc.constantFrom(1, 60_000) }),
  );
  const moves = fc.array(fc.tuple(move, fc.constantFrom(Infinity, Infinity, 1, 2, 3, 4), fc.boolean()), {
    minLength: 8,
    maxLength: 25,
  });
  await fc.assert(
    fc.asyncProperty(moves, async (list) => {
      const world = new World();
      const emitted = new Set<number>();
      const emit = ({ runtime }: Process, n: number) =>
        runtime.mailboxes.emit({ event: 'paid', correlation: 'c', data: n, id: `e${n}` });
      const processes: Process[] = [];
      for (const [{ kind, n }, lifespan, staysUp] of list) {
        const process = Object.assign(world.boot(), { lifespan });
        processes.push(process);
        if (kind === 'emit') emitted.add(n);
        const { runtime } = process;
        const act = {
          start: () => process.start(`r${n}`, flow),
          emit: () => emit(process, n),
          cancel: () => runtime.cancel(`r${n}`),
          resume: () => runtime.resume(`r${n}`),
          pass: () => world.pass(n),
        }[kind];
        act().catch((error) => expect(error.code).toBe('unknown_run'));
        await world.quiet();
        if (!staysUp) process.kill();
      }
      for (const process of processes) process.kill();

      // A sender that was not answered sends again. Then enough runs wait to take every event that is left.
      const last = world.boot();
      for (const n of emitted) await emit(last, n);
      const ids = Array.from({ length: 12 }, (_, n) => `r${n}`);
      for (const id of ids) await last.settle(last.start(id, flow));
      const runs = await Promise.all(ids.map((id) => last.show(id)));
      expect(runs.flatMap(({ outputs }) => (outputs ? [outputs.got] : [])).sort()).toEqual([...emitted].sort());
      for (const process of [...processes, last]) void process.runtime.close();
    }),
    { seed, numRuns: numRuns * 3 },
  );
}, 600_000);

import fc from 'fast-check';
import { Dice } from '../../../test/simulation/dice.js';
import { blocks, flowOf, type Block } from '../../engine/test/generated-flows.js';
import { modelOf } from '../../engine/test/model.js';
import { World, type Process } from './world.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 60);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);
const RUNS_IN_A_CHAIN = 4;

/** A service that honours idempotency keys. It answers late, fails, and loses answers, as the dice say. */
class Outside {
  /** By idempotency key. A key that was undone is never acted on again. */
  readonly effects = new Map<string, { tag?: string; stands: boolean }>();
  readonly doubled: string[] = [];
  trouble = 0.25;

  constructor(private readonly dice: Dice) {}

  get standing() {
    return [...this.effects.values()].flatMap(({ tag, stands }) => (stands ? [tag!] : []));
  }

  async call(params: any, ctx: any, isAlive: () => boolean) {
    const fate = this.dice.chance(this.trouble)
      ? this.dice.pick('refuses', 'hangs', 'garbles', 'never hears')
      : 'works';
    const [heeds, delay] = [this.dice.chance(0.5), this.dice.pick(0, 100, 100, 300)];
    if (fate === 'refuses') throw new Error('no');
    if (fate !== 'never hears' && isAlive()) this.#act(params, ctx);
    await new Promise((resolve, reject) => {
      if (fate === 'works' || fate === 'garbles') setTimeout(resolve, delay);
      if (heeds) ctx.signal.addEventListener('abort', () => reject(new Error('aborted')));
    });
    return fate === 'garbles' ? NaN : { tag: params.tag };
  }

  #act({ tag }: any, { idempotencyKey, undoes }: any) {
    if (undoes) return void this.effects.set(undoes, { stands: false });
    if (this.effects.has(idempotencyKey)) return;
    if (this.standing.includes(tag)) this.doubled.push(tag);
    this.effects.set(idempotencyKey, { tag, stands: true });
  }
}

function sagaOf(block: Block, dice: Dice) {
  const { flow, subflows } = flowOf(block);
  for (const each of [flow, ...Object.values(subflows)] as any[]) {
    if (dice.chance(0.08)) each.max_ms = 100 + dice.below(2000);
    if (dice.chance(0.08)) each.max_credits = 1 + dice.below(6);
    for (const node of each.nodes.filter(({ type }: any) => type === 'step')) {
      const compensate = { handler: 'work', timeout_seconds: 1, if_unsure: dice.chance(0.5) };
      // The run's id is in the parameters, and must not make a retry take them for new.
      const params = { tag: node.params.tag, run: '{{ run.id }}', undoable: dice.chance(0.8) };
      Object.assign(node, { params, timeout_seconds: 1, compensate: params.undoable ? compensate : undefined });
      if (dice.chance(0.1)) node.on_interrupt = 'fail';
    }
  }
  return { flow, subflows };
}

type Tagged = { key: string; tag: string; reused: boolean };

/** The steps with `compensate` that a run called or reused, children's included. */
async function stepsOf(process: Process, id: string, above = ''): Promise<Tagged[]> {
  const { program } = await process.runtime.reader.begin(id);
  const steps: Tagged[] = [];
  for await (const event of process.runtime.reader.events(id) as AsyncIterable<any>) {
    const below = event.child ? await stepsOf(process, event.child, `${above}${event.key}/`) : [];
    // What a reused child had reused belongs to an earlier run.
    steps.push(...below.map((step) => ({ ...step, reused: step.reused && !event.reused })));
    const tag = event.type === 'step_started' ? event.params.tag : event.reused && event.output?.tag;
    if (tag && (program.node(event.key.split('#')[0]) as any).compensate)
      steps.push({ key: above + event.key, tag, reused: event.reused === true });
  }
  return steps;
}

async function play(block: Block, dice: Dice) {
  const world = new World();
  const outside = new Outside(dice);
  const { flow, subflows } = sagaOf(block, dice);
  const boot = (): Process => {
    const run = (params: any, ctx: any) => outside.call(params, ctx, () => !booted.dead);
    const booted = world.boot({ handlers: { work: { run, price: { per_call: 1 } } }, sleepy: dice.pick(true, false) });
    return Object.assign(booted, { lifespan: dice.chance(0.4) ? 2 + dice.below(20) : Infinity });
  };
  let process = boot();
  const bundle = process.compile(flow, subflows);
  const attempt = (work: Promise<unknown>) =>
    void work.catch((error) => error.code === 'not_waiting' || process.errors.push(error));

  async function finish(id: string, begin: () => Promise<unknown>) {
    const cancelAt = dice.chance(0.25) ? dice.below(8) : -1;
    attempt(begin());
    for (let round = 0; round < 3000; round++) {
      await world.quiet();
      expect(process.errors).toEqual([]);
      if (process.dead) {
        process = boot();
        attempt(begin());
        continue;
      }
      const run = await process.runtime.reader.show(id);
      if (run.ended_at) return process.show(id);
      if (round === cancelAt) attempt(process.runtime.cancel(id));
      else if (run.waiting[0]) attempt(process.approve(id, run.waiting[0].key));
      await world.quiet();
      const ms = round < 30 ? 100 : 1000;
      jest.advanceTimersByTime(ms);
      await world.pass(ms);
    }
    throw new Error(`Run ${id} did not end.`);
  }

  for (let index = 0; index < RUNS_IN_A_CHAIN; index++, outside.trouble /= 2) {
    const [id, source] = [`r${index}`, `r${index - 1}`];
    const begin = () =>
      index === 0 ? process.runtime.start(() => bundle, { id }) : process.runtime.retry(source, { id });
    const reusable = outside.standing;
    const { status, uncompensated } = await finish(id, begin);
    const steps = await stepsOf(process, id);
    expect(outside.doubled).toEqual([]);
    expect(steps.filter(({ reused, tag }) => reused && !reusable.includes(tag))).toEqual([]);
    seen.add(status).add(uncompensated.some((key) => key.includes('/')) ? "a child's step stands" : 'none does');
    if (status === 'completed') continue;
    expect(steps.filter(({ key, tag }) => outside.standing.includes(tag) && !uncompensated.includes(key))).toEqual([]);
  }
  for await (const { events } of world.store.readAll()) for (const { type } of events) seen.add(type);
}

const seen = new Set<string>();

it('makes no effect twice, reuses none that was undone, and lists each that stands after a failure', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask', 'performance', 'hrtime'] });
  const sagas = blocks({ races: true, subflows: true })
    .filter((block) => modelOf(block).calls.length > 1 && modelOf(block).calls.length < 15)
    // The generator makes few children, and they are where most can go wrong.
    .chain((block) => fc.constantFrom<Block>(block, [{ kind: 'subflow', id: 'sub', body: block }, last]));
  await fc
    .assert(
      fc.asyncProperty(sagas, fc.nat(), (block, luck) => play(block, new Dice(luck))),
      { seed, numRuns, endOnFailure: true },
    )
    .finally(() => jest.useRealTimers());
  const endings = ['completed', 'failed', 'cancelled', 'halted', "a child's step stands"];
  expect([...seen]).toEqual(expect.arrayContaining([...endings, 'lane_detached', 'undos_read', 'attempt_dropped']));
}, 3_600_000);

const last = { kind: 'step', id: 'last', flaky: false, undoable: true } as const;

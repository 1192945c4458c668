import fc from 'fast-check';
import { compileFlow } from '#libs/flow';
import { HandlerRegistry } from '#libs/handlers';
import type { RunMemoryOptions } from '#libs/runtime';
import { blocks, flowOf } from '../../libs/engine/test/generated-flows.js';
import { modelOf } from '../../libs/engine/test/model.js';
import type { Dice } from './dice.js';

export const PRICE = 2;
/** What a second attempt adds to that, as with `ctx.charge`. */
export const SURCHARGE = 0.5;

const { declarations } = new HandlerRegistry({ work: { run: () => null, price: { per_call: PRICE } } });
const ORDERLY = blocks({ races: false, subflows: true });
const RACY = blocks({ races: true, subflows: true });

export type Scenario = ReturnType<typeof scenarioOf>;
export type Rates = Scenario['rates'];

/** All that a seed chooses before anything runs. Each fault is off in many seeds, so that none hides another. */
export function scenarioOf(dice: Dice) {
  const rate = (most: number) => (dice.chance(0.5) ? dice.draw() * most : 0);
  /** Whether each process serves, with a dispatcher. A cluster goes by assignment, and the rest by presence. */
  const seats = dice.pick([false], [true, false], [true, true], [true, true], [true, true]);
  const isCluster = !seats.includes(false) && dice.chance(0.7);
  return {
    seats,
    isCluster,
    ...flowFor(dice),
    runs: 1 + dice.below(3),
    // The small budget has room for about four runs.
    memory: dice.pick<RunMemoryOptions>({ idleRuns: 0 }, { idleRuns: 0 }, { idleMs: 600 }, { bytes: 85_000 }, {}),
    snapshotEvents: dice.pick(4, 16, 16, undefined),
    checkpointEvents: dice.pick(2, 6, undefined),
    graceMs: dice.pick(0, 200, 25_000, 25_000),
    turnEvents: dice.pick(3, 10, 1000),
    balance: dice.pick(null, null, 1_000_000, 1_000_000, 10 + dice.below(60)),
    activeLimit: dice.pick(null, null, 1, 2),
    handlersMax: dice.pick(undefined, undefined, undefined, '1', '2'),
    storeMs: dice.pick(0, 2, 20, 100),
    handlerMs: dice.pick(0, 10, 300),
    faultsMs: dice.pick(1000, 4000, 10_000),
    rates: {
      // Of each append, read, notification or result.
      refusedAppend: rate(0.3),
      unknownAppend: rate(0.3),
      crashAtAppend: rate(0.05),
      failedRead: rate(0.2),
      stall: rate(0.05),
      lostResult: rate(0.05),
      // Only a dispatcher makes up for these.
      lostNotice: seats.includes(false) ? 0 : rate(1),
      repeat: rate(0.5),
      // Of each tenth of a second.
      crash: rate(0.1),
      restart: rate(0.1),
      outage: rate(0.05),
      clockJump: rate(0.1),
      rebalance: isCluster ? dice.draw() * 0.4 : 0,
      expulsion: isCluster ? rate(0.2) : 0,
      // Of each run.
      cancel: rate(0.8),
      pause: rate(1),
      retry: rate(1),
    },
  };
}

/** An orderly flow comes to the same end whatever happens on the way, and the model says which. */
function flowFor(dice: Dice) {
  const orderly = dice.chance(0.35);
  const [drawn] = fc.sample(orderly ? ORDERLY : RACY, { seed: dice.below(2 ** 31), numRuns: 1 });
  // Children are where most can go wrong, and the generator makes few.
  const block = dice.chance(0.3) ? [{ kind: 'subflow' as const, id: 'sub', body: drawn! }] : drawn!;
  const { flow, subflows } = flowOf(block);
  for (const [name, each] of Object.entries({ main: flow, ...subflows })) vary(each, name, dice, orderly);

  const findFlow = (key: string) => ({ key, source: subflows[key]! });
  const { bundle, diagnostics } = compileFlow(flow, { handlers: declarations, findFlow });
  if (!bundle) throw new Error(diagnostics.map(({ message }) => message).join('\n'));
  // Set after validation, which would refuse a budget that it can tell is too small.
  if (!orderly && dice.chance(0.1)) bundle.plans[bundle.entry]!.budget = 3 + dice.below(20);
  const breakpoints = dice.chance(0.1) ? [block.at(-1)!.id!] : undefined;
  return { bundle, breakpoints, model: orderly ? modelOf(block) : undefined };
}

/** Adds what the generator leaves out. */
function vary(flow: any, name: string, dice: Dice, orderly: boolean) {
  const sometimes = (probability: number) => !orderly && dice.chance(probability);
  Object.assign(flow, { name, max_parallelism: 1 + dice.below(4) });
  if (dice.chance(0.3))
    flow.concurrency = { key: 'k', limit: 1 + dice.below(2), on_limit: sometimes(0.3) ? 'skip' : 'queue' };
  if (sometimes(0.08)) flow.max_ms = 500 + dice.below(8000);
  if (sometimes(0.08)) flow.max_credits = 1 + dice.below(30);

  const limit = dice.chance(0.25) && {
    key: 'k',
    ...dice.pick<object>({ concurrency: 1 }, { rate: 5 }, { concurrency: 2, rate: 100 }),
  };
  for (const node of flow.nodes) {
    if (node.type === 'step') {
      if (limit) for (const call of [node, node.compensate ?? {}]) call.limit = limit;
      node.timeout_seconds = 3;
      node.retry.delay_seconds = dice.pick(0, 0.2);
      if (sometimes(0.1)) node.on_interrupt = 'fail';
      if (!node.compensate && !node.on_interrupt && sometimes(0.1)) node.until_join = { every_seconds: 2 };
    }
    if (node.type === 'wait') node.duration = dice.pick(0.05, 0.5, 6);
    if (node.type !== 'approval' && (node.type !== 'wait' || dice.chance(0.7))) continue;
    if (node.type === 'wait' || dice.chance(0.4)) {
      const outcome = new RegExp(`^${node.id}\\.(approved|success) `);
      flow.edges = flow.edges.map((edge: string) => edge.replace(outcome, `${node.id}.received `));
      Object.assign(node, { type: 'wait_event', event: 'ping', correlation: dice.pick('a', 'b') });
      delete node.prompt;
      delete node.duration;
    }
    if (sometimes(0.3)) node.timeout_seconds = 1;
  }
}

import fc from 'fast-check';
import { viewOf, type CallEffect } from '#libs/engine';
import { measure } from '#libs/json';
import { blocks, flowOf } from './generated-flows.js';
import { modelOf } from './model.js';
import { compile, Rig } from './rig.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 100);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);

/** Which call finishes next depends only on the keys in flight, so a recovered run meets the same order. */
const picker = (order: number) => (calls: CallEffect[]) => {
  const rank = ({ key }: CallEffect) =>
    [...key].reduce((hash, char) => Math.imul(hash ^ char.charCodeAt(0), 0x9e3779b1) >>> 7, order);
  return calls.toSorted((a, b) => rank(a) - rank(b) || a.key.localeCompare(b.key))[0]!;
};

function drive(rig: Rig, order: number, crashAfter = Infinity): Rig {
  for (let crashed = false; ;) {
    if (!crashed && rig.appends.length >= crashAfter) crashed = Boolean(rig.crash({ snapshot: crashAfter % 2 === 0 }));
    if (rig.proceed(picker(order))) continue;
    const [waiting] = viewOf(rig.actor.state).waiting;
    if (!waiting) return rig;
    rig.answer(waiting.key);
  }
}

/** A claim takes the place of the `run_continued` that it makes needless. A stop may leave a step unsure. */
const decisions = (rig: Rig) =>
  JSON.stringify(
    rig.events.filter(({ type }) => type !== 'run_claimed' && type !== 'run_continued'),
    (key, value) => (key === 'uncompensated' ? undefined : value),
  );

it('gives what a plain interpreter gives, in any order of parallel completions', () => {
  fc.assert(
    fc.property(
      blocks({ races: false, subflows: false }),
      fc.nat(),
      fc.constantFrom(3, 1000),
      (block, order, turn_events) => {
        const { status, vars, calls, undone } = modelOf(block);
        const run = drive(new Rig(flowOf(block).flow, { limits: { turn_events } }), order).view();
        const steps = run.steps.filter(({ type }) => type === 'step');
        expect({ status: run.status, vars: run.vars }).toEqual({ status, vars });
        expect(steps.length).toBe(calls.length + undone.flat().length);
      },
    ),
    { seed, numRuns: numRuns * 3 },
  );
});

it('makes the same decisions after a stop at any append, from the events or a snapshot, even with races, and replays them', () => {
  fc.assert(
    fc.property(
      blocks({ races: true, subflows: false }),
      fc.nat(),
      fc.constantFrom(5, 1000),
      (block, order, turn_events) => {
        const options = { bundle: compile(flowOf(block).flow), limits: { turn_events } };
        const whole = drive(new Rig({}, options), order);
        const { status, steps } = whole.view();
        expect(['completed', 'failed']).toContain(status);
        expect(steps.filter((entry) => entry.status === 'running' || entry.status === 'waiting')).toEqual([]);
        const { lanes, open, openIterations, busy, calling } = whole.actor.state;
        expect([lanes.size, open.size, openIterations, busy, calling.size]).toEqual([1, 0, 0, 0, 0]);

        const expected = decisions(whole);
        for (let appends = 1; appends < whole.appends.length; appends++) {
          const recovered = drive(new Rig({}, options), order, appends);
          expect(decisions(recovered)).toBe(expected);
          expect(recovered.actor.state.bytesHeld).toBe(whole.actor.state.bytesHeld);
          if (appends % 7 === 1) recovered.view();
        }
      },
    ),
    { seed, numRuns },
  );
});

it('gives back all that frames and calls held, however the run ends, and keeps only what its root shows', () => {
  fc.assert(
    fc.property(blocks({ races: true, subflows: false }), fc.nat(), fc.nat(30), (block, order, cancelAfter) => {
      const rig = new Rig(flowOf(block).flow);
      while (rig.appends.length < cancelAfter && rig.proceed(picker(order)));
      if (order % 2 === 0) rig.feed({ type: 'cancel_requested' });
      const { bytesHeld, start, root, ending } = drive(rig, order).actor.state;
      const sizes = [
        measure(start.inputs) + measure(start.vars),
        JSON.stringify(root.vars.toJson()).length,
        ending!.status === 'completed' ? measure(ending!.outputs) : 0,
        ...Array.from(root.steps.values(), ({ bytes }) => bytes),
        ...(root.compensations?.undos ?? []).map(({ bytes }) => bytes),
      ];
      expect(bytesHeld).toBe(sizes.reduce((sum, size) => sum + size));
    }),
    { seed, numRuns: numRuns * 3 },
  );
});

import { loop, Rig, start, step } from './rig.js';

const flow = (fields: object) => ({
  inputs: { text: { default: '' } },
  nodes: [start, ...loop('l', fields), step('a')],
  edges: ['start -> l', 'l.iterate -> a', 'a -> l_end'],
});

function inspected(fields: object, options: object = {}) {
  const seen: any[] = [];
  const rig = new Rig(flow(fields), { ...options, inspect: { next: (event) => seen.push(event) } });
  /** Each actor's states in turn, since the last call. */
  const states = () =>
    seen
      .splice(0)
      .filter(({ type, actorRef }) => type === '@xstate.snapshot' && !actorRef.id.startsWith('holder'))
      .map(({ actorRef, event, snapshot }) => `${actorRef.id}: ${event.type} -> ${snapshot.value}`);
  return { rig, seen, states };
}

it('tells an inspector what happened to each chart, and where that took it', () => {
  const { rig, states } = inspected({ loop_mode: 'count', count: 1 });
  rig.run();
  expect(states()).toEqual([
    'run r: xstate.init -> running',
    'activation l: xstate.init -> admitting',
    'activation l: turn -> admitting',
    'run r: fact.run_started -> running',
    'activation l: turn -> draining',
    'activation l: turn -> closed',
    'run r: fact.attempt_ended -> running',
    'run r: completed -> ended',
  ]);
});

it.each([false, true])('restores each chart in its state, and decides nothing by that (snapshot: %s)', (snapshot) => {
  const { rig, states } = inspected({ loop_mode: 'count', count: 2, delay_seconds: 1 });
  rig.finish('a');
  rig.feed({ type: 'pause_requested' });
  states();
  rig.crash({ snapshot });
  expect(rig.appends.at(-1)).toMatchObject([{ type: 'run_claimed' }]);
  expect(states()).toEqual(['run r: xstate.init -> paused', 'run r: fact.run_claimed -> paused']);
  rig.feed({ type: 'resume_requested' });
  rig.tick(1000);
  expect(states()).toEqual([
    'run r: fact.resume_requested -> running',
    'activation l: xstate.init -> delaying',
    'activation l: turn -> admitting',
    'run r: fact.timer_fired -> running',
  ]);
});

it("keeps the run's state out of what an inspector serialises", () => {
  const { rig, seen } = inspected({ loop_mode: 'count', count: 2 }, { inputs: { text: 'x'.repeat(100_000) } });
  rig.run();
  const sent = seen.filter(({ type }) => type === '@xstate.snapshot');
  const contexts = new Set(sent.map(({ snapshot }) => JSON.stringify(snapshot.context)));
  expect([...contexts].sort()).toEqual(['{"run":"r","flow":"flow"}', '{"run":"r","key":"l"}', '{}']);
  for (const { snapshot, event } of sent) {
    if (event.type !== 'fact.run_started') expect(JSON.stringify({ snapshot, event }).length).toBeLessThan(500);
  }
});

it('evaluates a condition once for each iteration, although two guards ask for it', () => {
  const rig = new Rig(flow({ loop_mode: 'while', condition: 'loop.index < 3', max_iterations: 9 }));
  const evaluate = jest.spyOn(rig.program.expression('loop.index < 3'), 'evaluate');
  expect(rig.run().by.l!.output).toMatchObject({ iterations: 3, exit_reason: 'condition' });
  // The first was before the spy, and the replay that `run` makes evaluates all four again.
  expect(evaluate).toHaveBeenCalledTimes(3 + 4);
});

import { restoreSnapshot, takeSnapshot } from '#libs/engine';
import { loop, Rig, set, start, step } from './rig.js';

const three = { nodes: [start, step('a'), step('b'), step('c')], edges: ['start -> a', 'a -> b', 'b -> c'] };
const looping = (count: number, more = {}) => ({
  max_total_node_executions: 100_000,
  state: { log: { reducer: 'append' } },
  nodes: [
    start,
    ...loop('l', { loop_mode: 'count', count, collect: 'a.v', ...more }),
    step('a', { v: '{{ loop.index }}' }),
    set('note', { log: 'a.v' }),
  ],
  edges: ['start -> l', 'l.iterate -> a', 'a -> note', 'note -> l_end'],
  outputs: { right: `l.results == range(${count}) | list and l.results == run.vars.log` },
});

describe('a paused run', () => {
  it('lets steps in flight finish and starts nothing, also across a restart', () => {
    const rig = new Rig(three);
    rig.feed({ type: 'pause_requested' });
    rig.finish('a');
    expect(rig.crash().run()).toMatchObject({
      status: 'paused',
      order: ['start', 'a'],
      by: { a: { status: 'succeeded' } },
    });
    rig.feed({ type: 'resume_requested' });
    expect(rig.run().status).toBe('completed');
  });

  it('gives no slot to a step that was queued for one', () => {
    const rig = new Rig({ ...looping(2, { max_parallel_iterations: 2 }), max_parallelism: 1 });
    rig.feed({ type: 'pause_requested' });
    rig.finish('a');
    expect(rig.calling).toEqual([]);
  });

  it('can be cancelled, and halts at max_ms', () => {
    const [cancelled, late] = [new Rig(three), new Rig({ ...three, max_ms: 10 })];
    for (const rig of [cancelled, late]) rig.feed({ type: 'pause_requested' });
    cancelled.feed({ type: 'cancel_requested' });
    expect([cancelled.view().status, late.run().status]).toEqual(['cancelled', 'halted']);
  });

  it('stops before every visit to a breakpoint', () => {
    const rig = new Rig(looping(2), { start: { breakpoints: ['note'] } });
    for (const log of [[], [0]]) {
      expect(rig.run()).toMatchObject({ status: 'paused', paused_before: 'note', vars: { log } });
      rig.crash({ snapshot: true }).feed({ type: 'resume_requested' });
    }
    expect(rig.run().status).toBe('completed');
  });

  it.each([false, true])('keeps changed breakpoints through a restart (from a snapshot: %s)', (snapshot) => {
    const rig = new Rig(looping(200), { start: { breakpoints: ['note'] } });
    const change = (...breakpoints: string[]) => {
      rig.feed({ type: 'breakpoints_set', breakpoints });
      expect(rig.crash({ snapshot }).run()).toMatchObject({ status: 'paused', breakpoints });
      rig.feed({ type: 'resume_requested' });
      return rig.run();
    };
    expect(rig.run().paused_before).toBe('note');
    expect(change('a')).toMatchObject({ paused_before: 'a', vars: { log: [0] } });
    expect(change().status).toBe('completed');
  });

  it('starts one execution at each step', () => {
    const rig = new Rig(three, { start: { breakpoints: ['a', 'b'] } });
    const stepped = () => (rig.feed({ type: 'resume_requested', step: true }), rig.run());
    expect([stepped(), stepped(), stepped()]).toMatchObject([
      { paused_before: 'b', order: ['start', 'a'] },
      { paused_before: 'c', order: ['start', 'a', 'b'] },
      { status: 'completed' },
    ]);
  });
});

describe('a snapshot', () => {
  it('keeps results and writes that fill several chunks, past an iteration that lags', () => {
    const rig = new Rig(looping(2500, { max_parallel_iterations: 3 }));
    for (let done = 1; done < 2400; done++) {
      rig.finish(done === 1500 ? 'a' : rig.calling[1]!);
      if (done % 300 === 0) takeSnapshot(rig.actor.state, Infinity);
    }
    expect(rig.crash({ snapshot: true }).run().outputs).toEqual({ right: true });
  });

  it('is not taken when it would be too large, nor used when of another shape', () => {
    const { program, actor } = new Rig(looping(50, { max_parallel_iterations: 50 }));
    expect(takeSnapshot(actor.state, 1000)).toBeUndefined();
    expect(
      restoreSnapshot(program, actor.state.start, { ...takeSnapshot(actor.state, Infinity)!, shape: 'older' }),
    ).toBeUndefined();
  });
});

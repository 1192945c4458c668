import { loop, Rig, start, step, thrown } from './rig.js';

const forked = (join: object, nodes: object[] = [], edges: string[] = []) =>
  new Rig({
    nodes: [
      start,
      { id: 'split', type: 'fork' },
      step('a'),
      step('b'),
      { id: 'meet', type: 'join', fork_ref: 'split', ...join },
      step('last'),
      ...nodes,
    ],
    edges: ['start -> split', 'split -> a', 'split -> b', 'a -> meet', 'b -> meet', 'meet -> last', ...edges],
  });

describe('a join', () => {
  it('carries the error of the first-written branch that failed', () => {
    const rig = forked({});
    rig.finish('b', thrown('second'));
    rig.finish('a', thrown('first'));
    expect(rig.view()).toMatchObject({
      error: { key: 'a', message: 'first' },
      by: { meet: { output: { arrived: 0, failed: 2 } } },
    });
  });

  it('can ignore failures', () => {
    const rig = forked({ on_failure: 'ignore_failures' });
    rig.finish('a', thrown());
    expect(rig.run().by.meet).toMatchObject({ outcome: 'success', output: { arrived: 1, failed: 1 } });
  });

  it('does not fire when no branch arrived or failed', () => {
    const rig = forked({});
    rig.finish('a', { outcome: 'other' });
    rig.finish('b', { outcome: 'other' });
    expect(rig.view()).toMatchObject({ status: 'completed', order: ['start', 'split', 'a', 'b'] });
  });

  it('of any fails when none arrived', () => {
    const rig = forked({ mode: 'any' });
    rig.finish('a', { outcome: 'other' });
    rig.finish('b', thrown());
    expect(rig.view().by.meet).toMatchObject({ outcome: 'failure', output: { arrived: 0, failed: 1 } });
  });

  it('of any goes on at once, and then runs what the first branch had left', () => {
    const rig = forked({ mode: 'any' }, [step('side')], ['a -> side']);
    rig.finish('a');
    expect(rig.run()).toMatchObject({
      order: ['start', 'split', 'a', 'b', 'meet', 'last', 'side'],
      by: { b: { status: 'cancelled' }, meet: { output: { arrived: 1, failed: 0 } } },
    });
  });

  it('of any cancels a loop, an approval and a wait in the other branches', () => {
    const rig = forked(
      { mode: 'any' },
      [
        ...loop('l', { loop_mode: 'count', count: 5, max_parallel_iterations: 2 }),
        { id: 'ask', type: 'approval', prompt: '?' },
        { id: 'nap', type: 'wait', duration: 60 },
      ],
      ['split -> l', 'l.iterate -> ask', 'ask.approved -> l_end', 'l.done -> meet', 'split -> nap', 'nap -> meet'],
    );
    rig.finish('a');
    const { steps, waiting } = rig.run();
    expect(steps.filter(({ status }) => status === 'cancelled').map(({ key }) => key)).toEqual([
      'b',
      'l',
      'nap',
      'ask',
      'ask#2',
    ]);
    expect([waiting, rig.now]).toEqual([[], 1000]);
  });
});

it('fails the run at once for a failure in a fork without a join', () => {
  const rig = new Rig({
    nodes: [start, { id: 'split', type: 'fork' }, step('a'), step('b')],
    edges: ['start -> split', 'split -> a', 'split -> b'],
  });
  rig.finish('b', thrown());
  expect(rig.view()).toMatchObject({ error: { key: 'b' }, by: { a: { status: 'cancelled' } } });
});

describe('a monitor', () => {
  const watched = () =>
    forked({}, [step('watch', {}, { until_join: { every_seconds: 5 } })], ['split -> watch', 'watch -> meet']);

  it('is one entry with its latest good sample, outside the budget', () => {
    const rig = watched();
    for (const result of [{ output: 1 }, { output: 2 }, thrown()]) {
      rig.finish('watch', result);
      rig.tick(5000);
    }
    rig.finish('a');
    rig.finish('b');
    expect(rig.calling).toEqual(['last']);
    expect(rig.run()).toMatchObject({
      usage: { node_executions: 7 },
      by: { watch: { status: 'succeeded', output: 2, error: null } },
    });
  });

  it('without a fork ends with its frame', () => {
    const rig = new Rig({
      nodes: [start, step('watch', {}, { until_join: { every_seconds: 5 } }), step('job', { v: '{{ 1 }}' })],
      edges: ['start -> watch', 'watch -> job'],
      outputs: { sample: 'watch' },
    });
    rig.finish('watch', { output: 'up' });
    rig.finish('job');
    expect(rig.view().outputs).toEqual({ sample: 'up' });
  });
});

describe('an approval', () => {
  const asking = (fields: object) =>
    new Rig({
      nodes: [start, { id: 'ask', type: 'approval', prompt: '?', ...fields }],
      edges: ['start -> ask'],
      outputs: { ask: 'ask' },
    });

  it('expires, and fails the run if that is not wired', () => {
    const rig = asking({ timeout_seconds: 60 });
    expect(rig.view().status).toBe('waiting');
    expect(rig.run().error).toMatchObject({ code: 'expired', node: 'ask' });
  });

  it('notifies, waits all the same if that fails, and records who decided', () => {
    const rig = asking({ notify: { handler: 'work', params: { to: '{{ run.id }}' } } });
    expect(rig.calls).toMatchObject([{ shownKey: 'ask', params: { to: 'r' } }]);
    expect(rig.view().status).toBe('running');
    rig.finish('ask:notify', thrown());
    expect(rig.view().status).toBe('waiting');
    rig.answer('ask');
    expect(rig.view().outputs).toEqual({ ask: { decision: 'approved', payload: null, decided_by: 'tester' } });
  });
});

import { Replay } from '#libs/engine';
import { Rig, set, start, step, thrown } from './rig.js';

const single = (more: object, flow: object = {}) =>
  new Rig({ nodes: [start, step('a', {}, more)], edges: ['start -> a'], ...flow });
const delays = (rig: Rig) => rig.events.flatMap((event) => (event.type === 'retry_scheduled' ? [event.delay_ms] : []));
const wide = (count: number, more: object = {}, max_parallelism = 20) =>
  new Rig({
    max_parallelism,
    nodes: [
      start,
      { id: 'f', type: 'foreach', items_expr: `range(${count}) | list`, max_parallel_iterations: count },
      step('a', {}, more),
    ],
    edges: ['start -> f', 'f.loop -> a', 'a -> f'],
  });

describe('retries', () => {
  it('back off up to the longest delay, with the jitter that was drawn', () => {
    const rig = single({ retry: { attempts: 5, delay_seconds: 10, backoff: 3, max_delay_seconds: 100 } });
    for (const draw of [0, 0.5, 0, 0, 0]) {
      rig.finish('a', { ...thrown(), draw } as any);
      rig.proceed();
    }
    expect(delays(rig)).toEqual([10_000, 33_000, 90_000, 100_000]);
    expect(rig.view().by.a).toMatchObject({ status: 'failed', attempts: 5 });
  });

  it('wait as long as the handler asks, and stop when it says that there is no hope', () => {
    const rig = single({ retry: { attempts: 5 } });
    rig.finish('a', { ...thrown(), retry_after_seconds: 900 });
    rig.proceed();
    rig.finish('a', { ...thrown(), retryable: false });
    expect([delays(rig), rig.view().by.a!.attempts]).toEqual([[900_000], 2]);
  });

  it('hold no slot while they wait', () => {
    const rig = wide(2, { retry: { attempts: 2 } }, 1);
    rig.finish('a', thrown());
    expect(rig.calling).toEqual(['a#2']);
  });

  it('ignore the result of a superseded attempt', () => {
    const rig = single({ retry: { attempts: 2 } });
    rig.finish('a', thrown());
    rig.proceed();
    expect(rig.feed({ type: 'attempt_ended', key: 'a', attempt: 1, output: 'late' })).toEqual([]);
  });
});

describe('a step in flight at a crash', () => {
  it('is asked for again as it was, using no attempt', () => {
    const rig = single({});
    const { calls } = rig;
    expect(rig.crash().calls).toEqual([{ ...calls[0], interruptions: 1 }]);
    expect(rig.run().by.a).toMatchObject({ status: 'succeeded', attempts: 1 });
  });

  it('waits for its turn after two, and fails once it has died alone three times', () => {
    const rig = wide(2).crash();
    const grant = (key: string, alone = true) => rig.feed({ type: 'isolation_granted', key, alone });
    expect(rig.calling).toEqual(['a', 'a#2']);
    expect(rig.crash().calling).toEqual([]);
    // Crashes that it did not have to itself are not held against it.
    for (let crashes = 0; crashes < 4; crashes++) {
      grant('a#2', false);
      rig.crash();
    }
    grant('a#2');
    expect(rig.calling).toEqual(['a#2']);
    rig.finish('a#2');
    for (let crashes = 0; crashes < 3; crashes++) {
      expect(rig.effects.get('a')).toMatchObject({ type: 'isolation', crashes });
      grant('a');
      rig.crash();
    }
    expect(rig.view()).toMatchObject({
      error: { code: 'step_interrupted', key: 'a' },
      by: { 'a#2': { status: 'succeeded' } },
    });
  });

  it('is not suspected after clean exits', () => {
    const rig = wide(2);
    for (let exits = 0; exits < 6; exits++) {
      rig.feed({ type: 'run_released' });
      rig.crash();
    }
    expect(rig.calling).toEqual(['a', 'a#2']);
  });

  it('fails under on_interrupt: fail, without retries, unless its handler was never called', () => {
    const rig = single({ on_interrupt: 'fail', retry: { attempts: 3 } });
    rig.feed({ type: 'run_released', uncalled: ['a'] });
    expect(rig.crash().calling).toEqual(['a']);
    expect(rig.crash().view().error).toMatchObject({ code: 'step_interrupted' });
  });
});

describe('parameters', () => {
  it('leave a template that uses a helper for later, with only what it reads', () => {
    const params = {
      plain: '{{ inputs.user }}',
      headers: { key: "{{ secret('K') }}:{{ inputs.user }}", n: '{{ 1 }}' },
    };
    const rig = new Rig(
      { nodes: [start, step('a', params)], edges: ['start -> a'] },
      { inputs: { user: 'ada', other: 1 } },
    );
    expect(rig.calls[0]).toMatchObject({ params: { plain: 'ada', headers: { key: params.headers.key, n: 1 } } });
    expect(rig.calls[0]!.late).toEqual({
      templates: [{ path: ['headers', 'key'] }],
      scope: { inputs: { user: 'ada' } },
      missing: 'error',
    });
  });

  it('never take a data edge’s value for such a template', () => {
    const rig = new Rig({
      nodes: [start, step('a'), step('b', { v: "{{ secret('K') }}" })],
      edges: ['start -> a', 'a -> b', { from: 'a', output: 'list.1', to: 'b', input: 'v' }],
    });
    rig.finish('a', { output: { list: [0, "{{ secret('OTHER') }}"] } });
    expect(rig.calls).toMatchObject([{ params: { v: "{{ secret('OTHER') }}" }, late: undefined }]);
  });
});

describe('a data edge whose path is undefined', () => {
  const edge = (output: string, from = 'a') => ({ from, output, to: 'b', input: 'user' });
  const flow = (edges: (object | string)[], { a = {}, b = {}, ...more }: any = {}) => ({
    nodes: [start, step('a', { user: 7, ...a }), step('b', b), step('later')],
    edges: ['start -> a -> b -> later', ...edges],
    ...more,
  });

  it('fails its step, and names the path', () => {
    const message = expect.stringContaining('"user" finds no "usr.id" in the output of "a"');
    expect(new Rig(flow([edge('usr.id')])).run().error).toMatchObject({ node: 'b', code: 'expression_error', message });
  });

  it.each([
    ['the step has a default', flow([edge('usr')], { b: { user: 1 } }), { user: 1 }],
    ['another edge gives a value', flow([edge('usr'), edge('user')]), { user: 7 }],
    ['its source has not run', flow([edge('user', 'later')]), {}],
    ['its source failed', flow([edge('user'), 'a.failure -> b'], { a: { throws: true } }), {}],
    ['missing values are empty', flow([edge('usr')], { missing_values: 'empty' }), {}],
  ])('is no error when %s', (_, document, params) => {
    expect(new Rig(document).run().by.b!.output).toEqual(params);
  });
});

describe("a monitor's idempotency key", () => {
  /** Gives the keys of the first sample, of the second, and of the second after each kind of restart. */
  const keysOf = (started = {}) => {
    const nodes = [start, step('m', {}, { until_join: { every_seconds: 1 } }), { id: 'w', type: 'wait', duration: 9 }];
    const rig = new Rig({ nodes, edges: ['start -> m -> w'] }, { start: started });
    const key = () => rig.calls[0]!.idempotencyKey;
    const first = key();
    rig.finish('m');
    rig.tick(1000);
    const keys = [first, key()];
    rig.crash();
    keys.push(key());
    rig.crash({ snapshot: true }).proceed();
    return [...keys, key()];
  };

  it('is new for each sample, and outlasts a crash', () => {
    expect(keysOf()).toEqual(['seed.m:1', 'seed.m:2', 'seed.m:2', 'seed.m:2']);
  });

  it('stays the same in a run of format 1', () => {
    expect(keysOf({ keyed_by_order: true })).toEqual(Array(4).fill('seed:m'));
  });
});

describe('credits', () => {
  it('count every attempt and what the handler charges, and add up exactly', () => {
    const rig = single({ handler: 'paid', retry: { attempts: 20, delay_seconds: 0 } }, { max_credits: 1.5 });
    rig.feed({ type: 'credits_charged', key: 'a', credits: 0.5 });
    rig.finish('a', thrown());
    while (rig.proceed()) if (rig.calls.length > 0) rig.finish('a', thrown());
    expect(rig.view()).toMatchObject({
      status: 'halted',
      halted_reason: 'max_credits',
      usage: { credits: 1.5 },
      by: { a: { attempts: 10 } },
    });
  });

  it('price the code points of the parameters as JSON', () => {
    expect(single({ handler: 'wordy', params: { t: '😀' } }).run().usage.credits).toBe('{"t":"x"}'.length);
  });
});

describe('tokens', () => {
  it('record an arrival that trigger_limit drops', () => {
    const rig = new Rig({ nodes: [start, step('a'), step('b')], edges: ['start -> a', 'start -> b', 'a -> b'] });
    rig.run();
    expect(rig.events).toContainEqual({ type: 'token_ended', lane: 0, target: 'b', how: 'dropped' });
  });

  it('give the run the first outcome other than ok', () => {
    const ends = ['ok', 'first', 'second'].map((outcome) => ({ id: outcome, type: 'end', outcome }));
    expect(new Rig({ nodes: [start, ...ends], edges: ends.map(({ id }) => `start -> ${id}`) }).run().outcome).toBe(
      'first',
    );
  });
});

describe('replay', () => {
  const check = (rig: Rig) => {
    const replay = new Replay(rig.program);
    return rig.appends.map((events) => replay.check(events)).find(Boolean);
  };
  const finished = () => {
    const rig = new Rig({ nodes: [start, step('a'), set('b', { n: '1 + 1' })], edges: ['start -> a', 'a -> b'] });
    rig.run();
    return rig;
  };

  it('names a decision that was changed', () => {
    const rig = finished();
    const index = rig.events.findIndex((event) => 'writes' in event);
    (rig.events[index] as any).writes = [['n', 3]];
    expect(check(rig)).toMatchObject({
      revision: index + 1,
      stored: { writes: [['n', 3]] },
      decided: { writes: [['n', 2]] },
    });
  });

  it('names a decision that is missing, and one too many', () => {
    const short = finished();
    short.appends.at(-1)!.pop();
    expect(check(short)).toMatchObject({ stored: undefined, decided: { type: 'run_ended' } });
    const long = finished();
    long.appends[0]!.push({ type: 'run_waiting' });
    expect(check(long)).toMatchObject({ stored: { type: 'run_waiting' }, decided: undefined });
  });
});

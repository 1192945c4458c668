import { compile, loop, Rig, set, step, thrown } from './rig.js';

const start = { id: 'start', type: 'start' };
const at = (ms: number) => new Date(ms).toISOString();

describe('run.now', () => {
  it('is the time of the latest fact', () => {
    const rig = new Rig({
      nodes: [start, step('a', { t: '{{ run.now }}' }), step('b', { t: '{{ run.now }}' })],
      edges: ['start -> a -> b'],
    });
    rig.now = 5000;
    const { by } = rig.run();
    expect([by.a!.output, by.b!.output]).toEqual([{ t: at(1000) }, { t: at(5000) }]);
  });

  it('is in a compensation what it was for the step, also after a snapshot', () => {
    const compensate = { handler: 'work', params: { t: '{{ run.now }}' } };
    const rig = new Rig({
      nodes: [start, step('a', {}, { compensate }), step('b', { throws: true })],
      edges: ['start -> a -> b'],
    });
    rig.now = 5000;
    rig.crash({ snapshot: true }).finish('a');
    rig.finish('b');
    expect(rig.calls.map(({ params }) => params)).toEqual([{ t: at(1000) }]);
  });

  it('moves on with the delay of a loop', () => {
    const head = { loop_mode: 'while', condition: `run.now < '${at(3500)}'`, delay_seconds: 1, collect: 's.after.t' };
    const { by } = new Rig({
      nodes: [start, ...loop('l', head), set('s', { t: 'run.now' })],
      edges: ['start -> l', 'l.iterate -> s -> l_end'],
    }).run();
    expect((by.l!.output as any).results.slice(0, 3)).toEqual([at(1000), at(2000), at(3000)]);
  });
});

describe('a wait until a time', () => {
  const flow = (until: unknown) => ({ nodes: [start, { id: 'w', type: 'wait', until }], edges: ['start -> w'] });

  it.each([
    ['1970-01-01T01:00:05+01:00', 5000],
    ['1975-01-01', Date.UTC(1975, 0)],
    ['1970-01-01 00:00:00.5', 1000],
  ])('waits for %s', (until, end) => {
    const rig = new Rig(flow('{{ inputs.until }}'), { inputs: { until } }).crash({ snapshot: true });
    expect(rig.run()).toMatchObject({ status: 'completed' });
    expect(rig.now).toBe(end);
  });

  it('does not end early because the clock went back', () => {
    const rig = new Rig(flow(at(9000)));
    rig.now = 100;
    rig.feed({ type: 'clock_went_back' });
    rig.run();
    expect(rig.now).toBe(9000);
  });

  it.each(['2027-02-30T00:00:00Z', 'tomorrow', 1700000000, null])('fails on %j', (until) => {
    const { error } = new Rig(flow('{{ inputs.until }}'), { inputs: { until } }).run();
    expect(error).toMatchObject({ code: 'expression_error', message: expect.stringContaining('ISO 8601') });
  });

  it('is checked before it runs', () => {
    expect(() => compile(flow('noon'))).toThrow('"until" must be a time');
    expect(() => compile(flow(undefined))).toThrow('A wait needs "duration" or "until"');
    const both = { nodes: [start, { id: 'w', type: 'wait', duration: 1, until: at(0) }], edges: ['start -> w'] };
    expect(() => compile(both)).toThrow('"until" has no effect');
  });
});

describe('retry.when', () => {
  const rigOf = (when: string, more = {}) =>
    new Rig({ nodes: [start, step('a', {}, { retry: { attempts: 5, when }, ...more })], edges: ['start -> a'] });
  const answered = (status: number, more = {}) => ({
    output: { status },
    error: { code: 'step_failed', message: `got ${status}` },
    ...more,
  });

  it.each(['steps.a.output.status == 503', 'a.status == 503', "'503' in steps.a.error"])('repeats while %s', (when) => {
    const rig = rigOf(when);
    expect(rig.finish('a', answered(503))).toContain('retry_scheduled');
    rig.tick(2000);
    rig.finish('a', answered(400));
    expect(rig.view()).toMatchObject({ status: 'failed', error: { code: 'step_failed', message: 'got 400' } });
  });

  it("yields to a handler's own verdict", () => {
    expect(rigOf('true').finish('a', answered(404, { retryable: false }))).not.toContain('retry_scheduled');
  });

  it("replaces http's guess from the status", () => {
    const bundle = compile({
      nodes: [start, step('a', {}, { retry: { attempts: 2, when: 'true' } })],
      edges: ['start -> a'],
    });
    Object.assign(bundle.plans[bundle.entry]!.nodes[1]!, { handler: 'http' });
    expect(new Rig({}, { bundle }).finish('a', answered(404, { retryable: false }))).toContain('retry_scheduled');
    const refused = { ...answered(0), output: null, retryable: false } as const;
    expect(new Rig({}, { bundle }).finish('a', refused)).not.toContain('retry_scheduled');
  });

  it("keeps the attempt's error when it cannot be evaluated", () => {
    const rig = rigOf('a.status > 500');
    rig.finish('a', thrown());
    expect(rig.view().error).toMatchObject({
      code: 'expression_error',
      message: expect.stringMatching(/retry.when.*boom/),
    });
  });
});

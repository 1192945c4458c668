import Ajv from 'ajv';
import {
  checkInputs,
  inputsSchema,
  lintExpression,
  parseData,
  Schedule,
  upcomingTicks,
  variablesInScope,
} from '#libs/flow';
import { compile, found, handlers, planOf, sketch } from './support.js';

const started = (start: object, settings = {}) => sketch('start -> a', { start }, settings);
const schedule = { trigger: 'schedule', cron: '0 2 * * *' };

describe('triggers', () => {
  it('fills in their defaults', () => {
    const plan = planOf(started({ ...schedule, webhook: { secret: 'HOOK' }, kafka: { topic: 'a.b' } }));
    expect(plan.concurrency).toEqual({ key: '', limit: 1, on_limit: 'skip', queues_deliveries: true });
    expect(planOf(started(schedule)).concurrency).toStrictEqual({ key: '', limit: 1, on_limit: 'skip' });
    expect(plan.nodes[0]).toMatchObject({
      timezone: 'UTC',
      catch_up: 'last',
      webhook: { secret: 'HOOK' },
      kafka: { topic: 'a.b' },
    });
    const own = planOf(started(schedule, { concurrency: { limit: 2 } }));
    expect(own.concurrency).toEqual({ key: '', limit: 2, on_limit: 'queue' });
    expect(planOf(started({})).concurrency).toBeUndefined();
  });

  it.each([
    ...['61 * * * *', '0 0 30 2 *', '@reboot', '0 9:30 * * *'].map((cron) => ({ ...schedule, cron })),
    { ...schedule, timezone: 'Mars/Olympus' },
    ...['0 12 * * ? *', '0 12 ? * MON *', '0 12 1 * ? 2028', '0 0 12 ? * 2'].map((cron) => ({ ...schedule, cron })),
    { catch_up: 'all' },
    { schedules: [] },
    { schedules: [{ cron: '61 * * * *' }] },
    { schedules: [{ cron: '@daily', timezone: 'Mars/Olympus' }] },
    { schedules: [{ cron: '@daily', inputs: { day: '{{ run.scheduled_at }}' } }] },
    { schedules: [{ cron: '@daily' }], cron: '@daily' },
    { schedules: [{ cron: '@daily' }], trigger: 'manual' },
    { webhook: { secret: 'S', sender: 'stripe', signature_header: 'X-A' } },
    { webhook: { secret: 'S', reply: { status: 'ok' } } },
    { webhook: {} },
    { webhook: { secret: "{{ secret('A') }}" } },
    { kafka: { topic: 'a b' } },
  ])('refuses %j', (start) => expect(found(started(start))).toEqual(['schema start']));

  it('only warns a stored flow of an ambiguous pattern', () => {
    const { ok, diagnostics } = compile(started({ ...schedule, cron: '0 12 * * ? *' }), { stored: true });
    expect([ok, diagnostics]).toMatchObject([true, [{ severity: 'warning', message: expect.stringMatching(/AWS/) }]]);
  });

  it.each([
    [schedule, 1],
    [{ schedules: [{ cron: '@daily', inputs: { n: 1 } }, { cron: '@hourly' }] }, 1],
    [{ schedules: [{ cron: '@daily', inputs: { n: 'one' } }] }, 1],
    [{ schedules: [{ cron: '@daily', inputs: { n: 1 } }] }, 0],
    [{ webhook: { secret: 'S' } }, 1],
    [{ webhook: { secret: 'S', inputs: { m: 'start.body.n' } } }, 2],
    [{ webhook: { secret: 'S', inputs: { n: 'start.body.n' } } }, 0],
    [{ kafka: { topic: 'a' } }, 0],
  ])('finds in %j so many faults of inputs: %i', (start, faults) => {
    const inputs = { n: { type: 'integer', required: true }, s: { required: true, default: 'x' } };
    expect(found(started(start, { inputs }))).toEqual(Array(faults).fill('invalid_input start'));
    expect(compile(started(start, { inputs }), { stored: true }).ok).toBe(true);
  });

  it.each([
    ['outputs.x ~ run.error.code ~ inputs.a ~ start.body', []],
    ...['outputs.y', 'a.x', 'run.vars'].map((read): [string, string[]] => [read, ['out_of_scope start']]),
  ])('a reply that reads %s gives %j', (read, codes) => {
    const webhook = { secret: 'S', reply: { body: { text: `{{ ${read} }}` } } };
    expect(found(started({ webhook }, { outputs: { x: 'a' } }))).toEqual(codes);
  });

  it("gives each schedule's next three ticks by its own wall clock", () => {
    const schedules = [{ cron: '30 2 * * *' }, { cron: '0 0 12 ? * FRI#2', timezone: 'America/St_Johns' }];
    const { bundle } = compile(started({ schedules, timezone: 'Europe/Zurich' }));
    expect(upcomingTicks(bundle, Date.parse('2027-03-26T12:00Z'))!.map(({ next }) => next.join(' '))).toEqual([
      '2027-03-27T02:30:00+01:00 2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00',
      '2027-04-09T12:00:00-02:30 2027-05-14T12:00:00-02:30 2027-06-11T12:00:00-02:30',
    ]);
  });

  it.each([
    ['start.headers["x-id"]', []],
    ['inputs.id', ['out_of_scope start']],
    ['secret("A")', ['banned_helper start']],
  ])('dedupe_expr %s gives %j', (dedupe_expr, codes) =>
    expect(found(started({ webhook: { secret: 'S', dedupe_expr } }))).toEqual(codes),
  );

  it.each([
    ['inputs.a ~ vars.b ~ start.body ~ steps.start.output', []],
    ...['run.id', 'a.x', 'steps.a', 'steps', 'loop'].map((key): [string, string[]] => [key, ['out_of_scope']]),
  ])('the concurrency key %s gives %j', (key, codes) =>
    expect(found(started({}, { concurrency: { key: `{{ ${key} }}` } }))).toEqual(codes),
  );
});

describe('Schedule', () => {
  it.each([
    ['30 2 * * *', 'Europe/Zurich', '2027-03-27T12:00', '03-28T01:00 03-29T00:30'],
    ['*/20 2,3 * * *', 'Europe/Zurich', '2027-03-28T00:00', '03-28T01:00 03-28T01:20'],
    ['30 2 * * *', 'Europe/Zurich', '2027-10-30T12:00', '10-31T00:30 11-01T01:30'],
    [
      '*/30 * * * *',
      'Europe/Zurich',
      '2027-10-30T23:40',
      '10-31T00:00 10-31T00:30 10-31T01:00 10-31T01:30 10-31T02:00',
    ],
    ['*/30 2 * * *', 'Europe/Zurich', '2027-10-30T23:40', '10-31T00:00 10-31T00:30 11-01T01:00'],
    ['0 */2 * * *', 'Europe/Zurich', '2027-10-30T23:40', '10-31T00:00 10-31T01:00 10-31T03:00'],
    ['@hourly', 'America/New_York', '2027-11-07T04:30', '11-07T05:00 11-07T06:00 11-07T07:00'],
    ['45 * * * *', 'Australia/Lord_Howe', '2027-04-03T14:00', '04-03T14:45 04-03T15:15 04-03T16:15'],
    ['* * * * * *', 'Europe/Zurich', '2027-10-31T00:59:58.500', '10-31T00:59 10-31T01:00'],
    ['30 2 * * *', 'Europe/Zurich', '2027-10-31T01:10', '11-01T01:30'],
    ['30 1 * * *', 'America/New_York', '2027-11-07T00:00', '11-07T05:30 11-08T06:30'],
    ['15 2 * * *', 'Australia/Lord_Howe', '2027-10-02T00:00', '10-02T15:30 10-03T15:15'],
    ['0 12 * * *', 'Pacific/Apia', '2011-12-29T00:00', '12-29T22:00 12-30T10:00 12-30T22:00'],
    ['0 0 */2 * MON', 'UTC', '2027-01-01T00:00', '01-11T00:00 01-25T00:00 02-01T00:00'],
    ['0 0 1 * */2', 'UTC', '2027-01-01T00:00', '04-01T00:00 05-01T00:00'],
    ['0 0 1,15 * MON', 'UTC', '2027-01-05T00:00', '01-11T00:00 01-15T00:00 01-18T00:00'],
    ['0 0 L * *', 'UTC', '2027-01-01T00:00', '01-31T00:00 02-28T00:00'],
    ['0 0 * * FRI#L', 'UTC', '2027-01-01T00:00', '01-29T00:00 02-26T00:00'],
    ['0 0 * * MON#2', 'UTC', '2027-01-01T00:00', '01-11T00:00 02-08T00:00'],
    ['@daily', 'UTC', '2027-01-01T00:00', '01-02T00:00'],
  ])('%s in %s after %s fires at %s', (cron, zone, from, expected) => {
    let at = Date.parse(`${from}Z`);
    const ticks = expected.split(' ').map(() => new Date((at = new Schedule(cron, zone).after(at)!)));
    expect(ticks.map((tick) => tick.toISOString().slice(5, 16)).join(' ')).toBe(expected);
  });
});

it('estimates credits from executions and prices', () => {
  const priced = { handlers: new Map(handlers).set('route', { outcomes: [], required: [], price: { per_call: 3 } }) };
  expect(planOf(sketch('start -> a, a -> l, l.iterate -> b, b -> l_end'), priced).estimated_credits).toBe(9);
  const again = [{ when: { verdict: 'no' }, goto: 'b', max_iterations: 2 }];
  const pipeline = [{ service: 'route' }, { id: 'b', service: 'route', next: again }];
  expect(planOf({ pipeline }, priced).estimated_credits).toBe(12);
});

it('gives a schema that accepts the inputs that a run accepts', () => {
  const inputs = { n: { type: 'integer', required: true }, s: { type: 'string', required: true, default: 'x' } };
  const plans = [
    sketch('start -> a', { a: { handler: 'greet' } }, { inputs }),
    sketch('start -> a'),
    { pipeline: [{ service: 'echo' }] },
  ].map((flow) => planOf(flow));
  const samples = [{}, { n: 1 }, { n: 1, a_user: 'u' }, { n: 1.5, a_user: 'u' }, { type: 'text', value: 1 }];
  for (const plan of plans) {
    const fits = new Ajv().compile(inputsSchema(plan));
    expect(samples.map((given) => fits(given))).toEqual(samples.map((given) => 'inputs' in checkInputs(plan, given)));
  }
});

it('lists at each node the variables that validation allows there', () => {
  const edges = 'start -> f, f.loop -> a, a -> l, l.iterate -> b, b -> l_end, l.done -> f, f.done -> c';
  const flow = (id = 'a', params = {}) => sketch(edges, { f: { as: 'row' }, [id]: { params } });
  const pathsAt = (id: string) => variablesInScope(planOf(flow()), id).map(({ path }) => path);
  for (const id of ['a', 'b', 'c']) {
    for (const path of [...pathsAt(id), 'row', 'loop.index', 'loops.f.item', 'loops.l.index']) {
      expect([id, path, found(flow(id, { x: `{{ ${path} }}` })).every((one) => one.startsWith('not_yet_run'))]).toEqual(
        [id, path, pathsAt(id).includes(path)],
      );
    }
  }
  expect(pathsAt('b')).not.toContain('loop.item');
});

it('lints an expression on its own', () => {
  expect(lintExpression('anything.at.all | length')).toEqual([]);
  expect(lintExpression('a | uper')).toMatchObject([{ code: 'bad_expression', offset: 4, length: 4 }]);
  expect(lintExpression('1 ~ secret("A")')).toMatchObject([{ code: 'banned_helper', offset: 4, length: 6, column: 5 }]);
  expect(lintExpression('')).toMatchObject([{ code: 'bad_expression' }]);
});

describe('a file that is meant as JSON', () => {
  it.each(['{"a": NaN}', '{"a": True}', '{"a": [undefined]}', '{"a": }', '{"a"}', '{"a": 1 2}', '{"a": 010}'])(
    'may not hold %s',
    (text) => {
      for (const file of ['in.json', undefined]) {
        expect(parseData(text, file)).toMatchObject({ diagnostics: [{ code: 'syntax', line: 1 }] });
      }
      expect(parseData(text, 'in.yaml')).toHaveProperty('value');
    },
  );

  it('may have slips that mean only one thing', () =>
    expect(parseData('{a: \'x\', "b": [1,],}', 'in.json')).toMatchObject({ value: { a: 'x', b: [1] } }));
});

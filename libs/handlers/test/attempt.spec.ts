import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { BigInteger, DEPTH_MAX } from '#libs/json';
import { type HandlerContext, HandlerRegistry } from '#libs/handlers';
import { attempt, callOf, failure, run, unsure } from './support.js';

const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const raise = (thrown: unknown) => {
  throw thrown;
};

describe('an attempt', () => {
  it('gives a context that can be destructured and spread', async () => {
    const charges: number[] = [];
    const result = await run(
      (_, ctx) => {
        const { fail, charge, signal, outcome, checkpoint, progress, log, lastCheckpoint, ...rest } = { ...ctx };
        charge(1);
        charge(0.5);
        return signal === ctx.signal ? fail('declined', rest, { retryAfterSeconds: 3 }) : outcome('success');
      },
      {},
      { onCharge: (credits) => charges.push(credits) },
    );
    expect(charges).toEqual([1, 0.5]);
    expect(result).toStrictEqual({
      output: { runId: 'r1', key: 'a', attempt: 1, idempotencyKey: 'r1-a' },
      error: { code: 'step_failed', message: 'declined' },
      retry_after_seconds: 3,
    });
  });

  it.each<[(ctx: HandlerContext) => unknown, object]>([
    [(ctx) => ctx.outcome('success', 1), { output: 1 }],
    [(ctx) => ctx.outcome('failure', 1), { output: 1, ...failure('step_failed', 'reported a failure') }],
    [(ctx) => raise(ctx.fail('no', 1)), { output: 1, ...failure('step_failed', 'no') }],
    [
      (ctx) => ctx.fail('no', 1, { retryable: false }),
      { output: 1, retryable: false, ...failure('step_failed', 'no') },
    ],
    [(ctx) => ctx.fail('no', 1, { retryAfterSeconds: NaN }), { output: 1, ...failure('step_failed', 'no') }],
    [(ctx) => ({ ...ctx.fail('no') }), { output: { outcome: 'failure', failure: { message: 'no' } } }],
    [(ctx) => ({ a: ctx.fail('no') }), unsure('must be the whole result')],
    [(ctx) => ctx.charge(-1), failure('step_error', 'ctx.charge takes a number from 0 up')],
  ])('ends as its handler says (%#)', async (handler, expected) => {
    expect(await run((_, ctx) => handler(ctx))).toEqual(expected);
    expect(await run(async (_, ctx) => handler(ctx))).toEqual(expected);
  });

  it('shares nothing with the handler', async () => {
    const params = { list: [{ n: 1 }] };
    const kept = { n: 1 };
    const pending = run(({ list }) => (list[0].n++, kept), params);
    kept.n++;
    expect([params, await pending]).toEqual([{ list: [{ n: 1 }] }, { output: { n: 1 } }]);
  });

  it.each([
    ['text', 'text'],
    [null, 'null'],
    [Symbol('s'), 'Symbol(s)'],
    [{ code: 7 }, '{"code":7}'],
    [new RangeError(), 'RangeError'],
    [new Error('outer', { cause: new Error('inner') }), 'outer: inner'],
    [new AggregateError([new Error('first')]), 'first'],
    [((error: Error) => Object.assign(error, { cause: error }))(new Error('loop')), 'loop'],
    [new Error('x'.repeat(1e7)), `${'x'.repeat(8000)}…`],
  ])('words what is thrown (%#)', async (thrown, message) => {
    expect(await run(() => raise(thrown))).toEqual({ error: { code: 'step_error', message } });
  });

  it('survives a value that throws at every touch', async () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    for (const handler of [() => proxy, () => raise(proxy), () => Promise.reject(proxy), () => [proxy]]) {
      expect((await run(handler)).error?.code).toBe('step_error');
    }
  });

  it('never reports before start has returned, nor after a cancel', async () => {
    let ctx!: HandlerContext;
    const registry = new HandlerRegistry({ hang: (_, given) => ((ctx = given), new Promise(() => {})) });
    const done = jest.fn();
    for (const name of ['echo', 'absent', 'hang']) registry.start(callOf(name), done)();
    await nextTurn();
    expect(done).not.toHaveBeenCalled();
    expect(ctx.signal.reason.name).toBe('AbortError');
  });
});

describe('the timeout', () => {
  beforeEach(() => void jest.useFakeTimers());
  afterEach(() => void jest.useRealTimers());

  it.each([0.05, 120, 1e7])('of %d s aborts the signal and discards a late rejection', async (timeoutSeconds) => {
    const done = jest.fn();
    const slow = (_: unknown, { signal }: HandlerContext) =>
      new Promise((_, reject) => signal.addEventListener('abort', () => reject(aborted(signal.reason.name))));
    const aborted = jest.fn();
    new HandlerRegistry({ slow }).start(callOf('slow', {}, { timeoutSeconds }), done);
    await jest.advanceTimersByTimeAsync(timeoutSeconds * 1000 - 1);
    expect(done).not.toHaveBeenCalled();
    await jest.advanceTimersByTimeAsync(1);
    expect(done.mock.calls).toEqual([[failure('step_timeout', `after ${timeoutSeconds} s`)]]);
    expect(aborted.mock.calls).toEqual([['TimeoutError']]);
  });

  it('holds for a handler that blocks the thread', async () => {
    expect(await run(() => jest.advanceTimersByTime(31_000))).toEqual(failure('step_timeout', '30 s'));
  });

  it('leaves no timer behind', async () => {
    await run(async () => 1);
    expect(jest.getTimerCount()).toBe(0);
  });
});

describe('a result', () => {
  const binary = { base64: 'AQI=', content_type: 'application/octet-stream' };

  it('is the same JSON when it was JSON', () =>
    fc.assert(
      fc.asyncProperty(fc.jsonValue(), async (value) => {
        const params = JSON.parse(`{"__proto__": ${JSON.stringify(value)}}`);
        const { output } = await attempt(new HandlerRegistry(), 'echo', params);
        expect(JSON.stringify(output)).toBe(JSON.stringify(params));
      }),
      { seed: 1 },
    ));

  it.each([
    [undefined, null],
    [{ a: undefined, b: [undefined, -0] }, { b: [null, 0] }],
    [new Date(0), '1970-01-01T00:00:00.000Z'],
    [Buffer.from([1, 2]), binary],
    [{ a: [new Uint8Array([0, 1, 2]).subarray(1)] }, { a: [binary] }],
    [Object.assign(new Error('e'), { code: 1 }), { name: 'Error', message: 'e', code: 1 }],
    [Object.assign(Object.create(null), { a: 1 }), { a: 1 }],
    [nested(DEPTH_MAX), nested(DEPTH_MAX)],
  ])('is made JSON (%#)', async (value, output) => {
    expect(await run(() => value)).toEqual({ output });
  });

  const cyclic: any = { a: [] };
  cyclic.a.push(cyclic);
  it.each<[string, () => unknown]>([
    ['result.a[0]: it is circular', () => cyclic],
    ['result.id: a whole number may have at most 4,300 digits', () => ({ id: 10n ** 4300n })],
    ['result[1]: it is NaN', () => [0, NaN]],
    ['result: it is Infinity', () => Infinity],
    ['result.f: it is a function', () => ({ f() {} })],
    ['type Map', () => new Map()],
    ['type Set', () => [new Set()]],
    ['type Promise', () => [Promise.resolve()]],
    ['result.a: oops', () => Object.defineProperty({}, 'a', { enumerable: true, get: () => raise('oops') })],
    ['256 levels', () => nested(DEPTH_MAX + 1)],
    ['8 MiB', () => new Array(2 ** 31)],
    ['8 MiB', () => Array.from({ length: 60 }).reduce((half) => [half, half], 'x'.repeat(100))],
    ['8 MiB', () => 'é'.repeat(5 << 20)],
    ['8 MiB', () => Buffer.alloc(7 << 20)],
  ])('is refused with "%s"', async (message, handler) => {
    expect(await run(handler)).toEqual(unsure(message));
  });

  it('may be 8 MiB of JSON to the byte', async () => {
    expect((await run(() => 'x'.repeat((8 << 20) - 2))).error).toBeUndefined();
    expect(await run(() => 'x'.repeat((8 << 20) - 1))).toEqual(unsure('8 MiB'));
  });
});

describe('the built-ins', () => {
  it('log writes one line', async () => {
    const lines: string[] = [];
    const registry = new HandlerRegistry({}, { log: (line) => lines.push(line) });
    expect(await attempt(registry, 'log', { message: 'a\n\x1b[2J' })).toEqual({ output: { message: 'a\n\x1b[2J' } });
    await attempt(registry, 'log', { message: [1], n: 2 });
    expect(lines).toEqual(['[a] a\\n\\u001b[2J', '[a] [1] {"n":2}']);
  });

  it('merge flattens one level', async () => {
    const merge = (branches: unknown) => attempt(new HandlerRegistry(), 'merge', { branches });
    expect(await merge([[1, [2]], 3, null])).toEqual({ output: { merged: [1, [2], 3, null] } });
    expect(await merge('[[1], 12345678901234567890]')).toEqual({
      output: { merged: [1, BigInteger.of(12345678901234567890n)] },
    });
    for (const bad of ['[', '{}', 1]) expect(await merge(bad)).toEqual(failure('step_error', 'to be a list'));
  });
});

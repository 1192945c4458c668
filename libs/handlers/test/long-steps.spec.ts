import { marked } from '#libs/engine';
import { type Handler, HandlerRegistry } from '#libs/handlers';
import { attempt, callOf, failure, late, run, withSecret } from './support.js';

const SECRET = 'sk-live-0123456789abcdefghij';

function withLog(handler: Handler) {
  const written: string[] = [];
  const log = (line: string, level: string) => written.push(`${level} ${line}`);
  return { written, registry: new HandlerRegistry({ handler }, { ...withSecret(SECRET), log }) };
}

it('masks checkpoints, progress and logs', async () => {
  const { written, registry } = withLog(async ({ token }, { checkpoint, progress, log }) => {
    await checkpoint({ token });
    progress(`with ${token}`);
    log.warn(`bad\n${token}`, { token });
    log.debug('quiet');
  });
  const reported: unknown[] = [];
  const { logs } = await attempt(
    registry,
    'handler',
    { token: "{{ secret('T') }}" },
    {
      ...late(['token']),
      onCheckpoint: (value, stored) => (reported.push(value), stored()),
      onProgress: (data) => reported.push(data),
    },
  );
  expect(reported).toEqual([{ token: '***' }, 'with ***']);
  expect(written).toEqual([expect.stringMatching(/^warn \[a\] warn: bad\\n\*\*\* \{"token": ?"\*\*\*"\}$/)]);
  expect(logs).toMatchObject([
    { level: 'warn', message: 'bad\n***', data: { token: '***' } },
    { level: 'debug', message: 'quiet' },
  ]);
});

it.each([
  [1, 100],
  [1_000_000, 15],
])('keeps a bounded tail of lines of %i characters, also of an attempt that times out', async (length, kept) => {
  const { registry } = withLog((_, ctx) => {
    for (let line = 0; line < 120; line++) ctx.log('x'.repeat(line < 100 ? 1 : length), line);
    return new Promise(() => {});
  });
  const { logs, logs_dropped, error } = await attempt(registry, 'handler', {}, { timeoutSeconds: 0.01 });
  expect([error?.code, logs!.length, logs_dropped, logs!.at(-1)!.data]).toEqual([
    'step_timeout',
    kept,
    120 - kept,
    119,
  ]);
});

it('fails no step for a line that cannot be stored', async () => {
  const { registry } = withLog((_, ctx) => ctx.log('odd', new Map()));
  const { error, logs } = await attempt(registry, 'handler');
  expect([error, logs![0]!.data]).toEqual([undefined, expect.stringContaining('Map')]);
});

it('names what is wrong with a checkpoint or a report', async () => {
  expect(await run((_, ctx) => ctx.checkpoint({ at: NaN }))).toMatchObject(failure('step_error', 'checkpoint.at'));
  expect(await run((_, ctx) => ctx.progress('x'.repeat(70_000)))).toMatchObject(failure('step_error', '64 KiB'));
});

it('hands on no checkpoint that masking has changed', async () => {
  const result = await run(() => 1, {}, { checkpoint: { cursor: marked('a***', 'PIN') } });
  expect(result).toMatchObject(failure('expression_error', 'PIN'));
});

it('rejects a checkpoint that a cancel overtakes', async () => {
  let saving: Promise<void> | undefined;
  const { registry } = withLog((_, ctx) => (saving = ctx.checkpoint(1)));
  registry.start(callOf('handler'), () => {})();
  await expect(saving).rejects.toThrow('The attempt is over.');
});

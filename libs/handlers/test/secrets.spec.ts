import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { secretMarkedIn, withoutMarks } from '#libs/engine';
import { type Handler, HandlerRegistry } from '#libs/handlers';
import { attempt, failure, folderWith, late, withSecret } from './support.js';

const SECRET = 's3cr3t "é/+ token';
const call = (handler: Handler, v = "{{ secret('T') }}", secret = SECRET) =>
  attempt(new HandlerRegistry({ handler }, withSecret(secret)), 'handler', { v }, late(['v']));

describe('late templates', () => {
  it('are rendered in place, and nothing else is', async () => {
    const seen = jest.fn();
    const params = { a: ["{{ inputs.x }}:{{ secret('T') }}"], data: "{{ secret('T') }}", gone: '{{ inputs.no }}' };
    const before = structuredClone(params);
    const registry = new HandlerRegistry({ seen }, withSecret('{{ 1 }}'));
    await attempt(registry, 'seen', params, late(['a.0', 'gone'], { inputs: { x: 1 } }, 'empty'));
    expect(seen.mock.calls).toEqual([[{ a: ['1:{{ 1 }}'], data: params.data }, expect.anything()]]);
    expect(params).toEqual(before);
  });

  it.each([
    ["{{ secret('OTHER') }}", 'EDDY_SECRET_OTHER'],
    ["{{ secret('T') }}{{ secret('OTHER') }}", 'EDDY_SECRET_OTHER'],
    ["{{ secret('T') }}{{ inputs.absent }}", 'inputs'],
    ["{{ env('HOME') }}", '--allow-env HOME'],
    ["{{ file('package.json') }}", '--allow-read'],
  ])('fail before the handler runs: %s', async (template, message) => {
    const handler = jest.fn();
    expect(await call(handler, template)).toEqual({ ...failure('expression_error', message), retryable: false });
    expect(handler).not.toHaveBeenCalled();
  });

  it.each(["{{ {}[secret('T')[:6]].x + 1 }}", "{{ {'***': 1}[secret('T')[:6]] + 1 }}"])(
    'quote no piece of a secret when they fail: %s',
    async (template) => {
      const { error } = await call(() => 1, template);
      expect(error?.code).toBe('expression_error');
      expect(error?.message).not.toContain('s3cr3t');
    },
  );
});

describe('env and file', () => {
  const folder = folderWith({
    'open/a.txt': '\ufeffhé\n',
    'open/big': Buffer.alloc((8 << 20) + 1),
    'open/bytes': Buffer.from([255]),
    'open-not/b.txt': 'private',
  });
  symlinkSync(join(folder, 'open-not'), join(folder, 'open/out'));
  symlinkSync(join(folder, 'open'), join(folder, 'alias'));
  const access = { environment: { REGION: 'north' }, allowEnv: ['REGION', 'UNSET'], allowRead: [`${folder}/alias/`] };
  const render = (v: string) => attempt(new HandlerRegistry({}, { access }), 'echo', { v }, late(['v']));

  it('read what is allowed', async () => {
    expect(await render(`{{ env('REGION') }} {{ file('${folder}/open/a.txt') }}`)).toEqual({
      output: { v: 'north hé\n' },
    });
    expect(await render("{{ env('UNSET') }}")).toMatchObject(failure('expression_error', 'has no value'));
  });

  it.each([
    ['open/../open-not/b.txt', '--allow-read'],
    ['open-not/b.txt', '--allow-read'],
    ['open/out/b.txt', '--allow-read'],
    ['open/out/absent', '--allow-read'],
    ['open/absent', 'no such file'],
    ['open', 'not a regular file'],
    ['open/big', '8 MiB'],
    ['open/bytes', 'utf-8'],
  ])('refuse %s', async (path, message) => {
    expect(await render(`{{ file('${folder}/${path}') }}`)).toMatchObject(failure('expression_error', message));
  });
});

describe('masking', () => {
  it('covers values, keys, bytes and the forms of an echo', async () => {
    const { output } = await call(({ v }) => ({
      [v]: [`<${v}${v}>`, JSON.stringify({ v }), encodeURIComponent(v), String(new URLSearchParams({ v }))],
      ascii: 's3cr3t \\"\\u00e9\\/+ token',
      bytes: Buffer.from(`\0${v}`),
    }));
    expect(output).toEqual({
      '***': ['<******>', '{"v":"***"}', '***', 'v=***'],
      ascii: '***',
      bytes: { base64: btoa('\0***'), content_type: 'application/octet-stream' },
    });
  });

  it('covers any long secret, wherever it stands in a message', () =>
    fc.assert(
      fc.asyncProperty(fc.string({ unit: 'binary', minLength: 8 }), fc.nat(20), async (secret, back) => {
        const before = '¦'.repeat(7997 - back);
        const { error } = await call(({ v }) => Promise.reject(new Error(before + v)), undefined, secret);
        expect(withoutMarks(error?.message)).toBe(`${before}***`);
      }),
      { seed: 1 },
    ));

  it.each([
    ["{{ secret('T') | upper }}", 'long-secret', '***'],
    ["Bearer {{ secret('T') | reverse }}", 'long-secret', 'Bearer ***'],
    ["{{ secret('T') | int }}", '123456789', '***'],
    ["{{ secret('T') | int }}", '12345678901234567890', '***'],
    ["{{ secret('T').split(':') }}", 'first-part:second-part', ['***', '***']],
    ["{{ secret('T') | list }}", 'long-secret', '***'],
    [
      "{{ {'Authorization': secret('T'), 'Accept': 'text/html'} }}",
      'long-secret',
      { Authorization: '***', Accept: 'text/html' },
    ],
    ["{{ secret('T')[:7] }}", 'long-secret', 'long-se'],
    ["{{ secret('T') }}", 'short', '***'],
    ["is {{ secret('T') }}", 'short', 'is ***'],
    ["is {{ secret('T') }}", 'four', 'is ***'],
    ["is {{ secret('T') }}", 'one', 'is one'],
    ["{{ secret('T') | int }}", '4711', '***'],
    ["{{ secret('T') | int }}", '1', 1],
    ["{{ secret('T') | upper }}", 'short', 'SHORT'],
    ["{{ secret('T') }}", '', ''],
  ])('of %s with the secret "%s"', async (template, secret, output) => {
    expect(withoutMarks((await call(({ v }) => v, template, secret)).output)).toEqual(output);
  });

  it('covers a short secret within the result and the error of the step that was given it, and marks them', async () => {
    const dsn = (v: string) => `db://u:${v}@h ${encodeURIComponent(v)}`;
    const { output } = await call(({ v }) => dsn(v), undefined, 'hunt/r2');
    const { error } = await call(({ v }) => Promise.reject(new Error(dsn(v))), undefined, 'hunt/r2');
    for (const text of [output, error!.message])
      expect([withoutMarks(text), secretMarkedIn(text)]).toEqual(['db://u:***@h ***', 'T']);
  });

  it('leaves a short secret within a longer number, and within the text of a step that was not given it', async () => {
    expect(await call(() => [1747110000, 47110], undefined, '4711')).toEqual({ output: [1747110000, 47110] });
    const registry = new HandlerRegistry({ other: () => 'room 4711' }, withSecret('4711'));
    expect(await attempt(registry, 'other', {}, { secretsRead: () => [['T', 0]] })).toEqual({ output: 'room 4711' });
  });

  it('leaves no remnant where two values overlap', async () => {
    const result = await call(() => 'abcdefghijkl', "{{ secret('T') }}{{ secret('T')[4:] ~ 'ijkl' }}", 'abcdefgh');
    expect(withoutMarks(result.output)).toBe('***');
  });

  it.each([
    ["{{ secret('T') }}", 'sixteen-letters!', undefined],
    ["Bearer {{ secret('T') | upper }}", 'sixteen-letters!', undefined],
    ["{{ secret('T') }}", 'fifteen-letters', 'T'],
    ["{{ secret('T') }}", '😀'.repeat(15), 'T'],
    ["{{ secret('T') * 2 }}", 'fifteen-letters', 'T'],
    ["{{ secret('T').split(':')[0] }}", 'postgres:a-long-password', 'T'],
  ])('marks the echo of %s with the secret "%s" as changed by %s', async (template, secret, name) => {
    const { output, masked } = await call(({ v }) => v, template, secret);
    expect([secretMarkedIn(output), masked]).toEqual([name, name && true]);
  });

  it('covers failures, log lines and later steps', async () => {
    const lines: string[] = [];
    const registry = new HandlerRegistry(
      { decline: ({ v }, ctx) => ctx.fail(`bad ${v}`, v), recall: () => SECRET },
      { ...withSecret(SECRET), log: (line) => lines.push(line) },
    );
    const params = { v: "{{ secret('T') }}" };
    expect(await attempt(registry, 'decline', params, late(['v']))).toEqual({
      output: '***',
      error: { code: 'step_failed', message: 'bad ***' },
    });
    await attempt(registry, 'log', params, late(['v']));
    expect(lines).toEqual(['[a] {"v":"***"}']);
    expect(withoutMarks(await attempt(registry, 'recall'))).toEqual({ output: '***', masked: true });
  });
});

describe('required parameters', () => {
  const run = jest.fn();
  const registry = new HandlerRegistry({ ship: { required: ['to'], run } });

  it.each([
    [{ from: 1 }, {}],
    [{ to: '{{ inputs.no }}' }, late(['to'], { inputs: {} }, 'empty')],
  ])('are missing from %j, so the handler is not called', async (params, more) => {
    const result = await attempt(registry, 'ship', params, more);
    expect(result).toEqual({ ...failure('expression_error', '"ship" needs the parameter "to"'), retryable: false });
    expect(run).not.toHaveBeenCalled();
  });

  it.each([null, '', 0])('may be %j', async (to) => {
    expect(await attempt(new HandlerRegistry({ ship: { required: ['to'], run: () => 1 } }), 'ship', { to })).toEqual({
      output: 1,
    });
  });
});

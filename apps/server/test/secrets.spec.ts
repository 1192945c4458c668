import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { EddyClient } from '#libs/client';
import { chain, ENCRYPTION_KEY, serveHere, temporaryFolder, until } from './support.js';

const handlers = { size: ({ text }: any) => text.length };
const VALUE = 'twenty-two characters!';

/** The length of what an expression in a step's parameters reads, or its error. */
async function sizeOf({ flows, runs }: EddyClient, expression: string) {
  await flows.commit(
    'f',
    chain({ a: { handler: 'size', params: { text: `{{ ${expression} }}` } } }, { outputs: { size: 'a' } }),
  );
  const { outputs, error } = await runs.start('f', {}, { wait: 30 });
  return outputs?.size ?? error!.message;
}

it('keeps secrets and keys unreadable on disk, and opens them only with the same encryption key', async () => {
  const first = await serveHere({ handlers, env: { EDDY_LOG_LEVEL: 'debug' } });
  const flags = { data: first.data };
  await first.client.secrets.set('DB', VALUE);
  const key = await first.keyOf('read');
  expect(await sizeOf(first.client, "secret('DB')")).toBe(22);
  await first.server.close();
  const files = readdirSync(first.data).filter((name) => name.includes('.db'));
  const stored = files.map((name) => readFileSync(join(first.data, name), 'latin1')).join() + JSON.stringify(first.log);
  expect([VALUE, btoa(VALUE), key, first.apiKey, 'secret_set'].filter((text) => stored.includes(text))).toEqual([
    'secret_set',
  ]);

  const wrong = serveHere({ flags, env: { EDDY_ENCRYPTION_KEY: 'x'.repeat(32) } });
  await expect(wrong).rejects.toThrow('not the one that the secret DB was stored with');

  const file = join(temporaryFolder(), 'key');
  writeFileSync(file, `${ENCRYPTION_KEY}\n`);
  const again = await serveHere({ handlers, flags, env: { EDDY_ENCRYPTION_KEY: '', EDDY_ENCRYPTION_KEY_FILE: file } });
  expect(await sizeOf(again.client, "secret('DB')")).toBe(22);
  await again.server.close();
});

it('refuses to start without the key of its secrets, until it is told to forget those very secrets', async () => {
  const first = await serveHere();
  await first.client.secrets.set('DB', VALUE);
  await first.server.close();
  const serve = (EDDY_ENCRYPTION_KEY: string, EDDY_FORGET_SECRETS = '') =>
    serveHere({ handlers, flags: { data: first.data }, env: { EDDY_ENCRYPTION_KEY, EDDY_FORGET_SECRETS } });
  const codeToForget = async (stale: string) => {
    const message = await serve('', stale).then(String, String);
    expect(message).toContain('The stored secrets cannot be read. The server has no encryption key.');
    return /EDDY_FORGET_SECRETS=(\w+)/.exec(message)![1]!;
  };

  const code = await codeToForget('yes');
  const rekeyed = await serve('x'.repeat(32), code);
  expect(await rekeyed.client.secrets.list()).toEqual({ names: [] });
  await rekeyed.client.secrets.set('DB', VALUE);
  expect(await sizeOf(rekeyed.client, "secret('DB')")).toBe(22);
  await rekeyed.server.close();

  const { client } = await serve('', await codeToForget(code));
  expect(await client.secrets.list()).toEqual({ names: [] });
  await expect(client.secrets.set('NEW', VALUE)).rejects.toThrow('EDDY_ENCRYPTION_KEY');
});

it.each([
  ['no key', '', 'no_encryption_key'],
  ['another key', 'x'.repeat(32), 'wrong_encryption_key'],
])(
  'stops a server with %s, and stores none of its results, once another stores a secret',
  async (_, key, code) => {
    let finish: ((text: string) => void) | undefined;
    const slow = () => new Promise((resolve) => (finish = resolve));
    const odd = await serveHere({ handlers: { slow }, env: { EDDY_ENCRYPTION_KEY: key, EDDY_GRACE_SECONDS: '60' } });
    await odd.client.flows.commit('f', chain({ a: { handler: 'slow' } }, { outputs: { said: 'a' } }));
    const { id } = await odd.client.runs.start('f');
    await until(() => finish !== undefined);

    const good = await serveHere({ handlers: { slow: () => VALUE }, flags: { data: odd.data } });
    await good.client.secrets.set('DB', VALUE);
    expect(await odd.server.failed).toMatchObject({ code });
    finish!(VALUE);
    await odd.server.close();
    expect((await good.client.runs.get(id, { wait: 30 })).outputs).toEqual({ said: '***' });
  },
  40_000,
);

it('gives the environment and files to the first organisation alone, and a secret to its own', async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'note'), 'four');
  const flags = { allowEnv: ['REGION'], allowRead: [folder] };
  const eddy = await serveHere({ handlers, flags, env: { EDDY_SECRET_GIVEN: 'five!', REGION: 'eu' } });
  const other = eddy.as((await eddy.client.organisations.create('other')).key);
  await eddy.client.secrets.set('STORED', VALUE);
  await other.secrets.set('THEIRS', 'abc');

  const reads = ["secret('GIVEN')", "secret('STORED')", "env('REGION')", `file('${folder}/note')`, "secret('THEIRS')"];
  const sizes = async (client: EddyClient) => {
    const found = [];
    for (const read of reads) found.push(await sizeOf(client, read));
    return found.map((size) => (typeof size === 'number' ? size : 'refused'));
  };
  expect(await sizes(eddy.client)).toEqual([5, 22, 2, 4, 'refused']);
  expect(await sizes(other)).toEqual(['refused', 'refused', 'refused', 'refused', 3]);
  expect([await eddy.client.secrets.list(), await other.secrets.list()]).toEqual([
    { names: ['GIVEN', 'STORED'], from_environment: ['GIVEN'] },
    { names: ['THEIRS'] },
  ]);
});

describe('a stored secret that changes', () => {
  const said = { say: ({ parts }: any) => parts.join('') };
  const says = (...parts: string[]) => ({ handler: 'say', params: { parts } });
  const outputs = { outputs: { said: 'b' } };
  const reads = { handler: 'size', params: { text: "{{ secret('DB') }}" } };
  const saidIn = async ({ flows, runs }: EddyClient, nodes: Record<string, object>) => {
    await flows.commit('other', chain(nodes, outputs));
    return (await runs.start('other', {}, { wait: 30 })).outputs!.said;
  };

  it('stays masked in the run that read it, after a restart too, and only there if it is short', async () => {
    const first = await serveHere({ handlers: { ...handlers, ...said } });
    await first.client.secrets.set('DB', 'postgres');
    const ask = { type: 'approval', prompt: 'Go?' };
    const keep = { type: 'set_vars', assignments: [{ name: 'x', expr: 'b' }] };
    await first.client.flows.commit('f', chain({ a: reads, ask, b: says('post', 'gres:16'), keep }, outputs));
    const { id } = await first.client.runs.start('f', {}, { wait: 1 });
    await first.client.secrets.set('DB', 'mariadb-1');
    await first.client.secrets.set('DB', 'mariadb-2');
    await first.server.close();

    const { client } = await serveHere({ handlers: { ...handlers, ...said }, flags: { data: first.data } });
    const { runs } = client;
    await runs.answer(id, { key: 'ask', decision: 'approved' });
    const run = await runs.get(id, { wait: 30 });
    expect(run.outputs).toEqual({ said: '***:16' });
    expect(await saidIn(client, { a: reads, b: says('post', 'gres:16') })).toBe('postgres:16');

    const shown: unknown[] = [run, await runs.steps(id), await runs.step(id, 'b'), await runs.events(id)];
    for (let at = 1; at <= run.revision; at++) shown.push(await runs.moment(id, at));
    expect(JSON.stringify(shown)).not.toMatch(/[\ufdd0\ufdd1]|postgres/);
    expect((await client.flows.checkExpression({ expression: 'b | length', run_id: id })).value).toBe(6);
  });

  it("is masked in its organisation's other runs if it is long, until it is deleted", async () => {
    const eddy = await serveHere({ handlers: said });
    const other = eddy.as((await eddy.client.organisations.create('other')).key);
    const nodes = { b: says(VALUE.slice(0, 9), VALUE.slice(9)) };
    await eddy.client.secrets.set('DB', VALUE);
    expect([await saidIn(eddy.client, nodes), await saidIn(other, nodes)]).toEqual(['***', VALUE]);
    await eddy.client.secrets.set('DB', 'another value altogether');
    expect(await saidIn(eddy.client, nodes)).toBe('***');
    await eddy.client.secrets.delete('DB');
    expect(await saidIn(eddy.client, nodes)).toBe(VALUE);
  });
});

it('keeps http from a loopback address unless it is allowed', async () => {
  const target = await serveHere();
  const fetchFrom = async (env: Record<string, string>) => {
    const { client } = await serveHere({ env });
    await client.flows.commit('f', chain({ a: { handler: 'http', params: { url: `${target.url}/health` } } }));
    return client.runs.start('f', {}, { wait: 30 });
  };
  expect((await fetchFrom({})).error?.message).toContain('EDDY_HTTP_ALLOW');
  expect((await fetchFrom({ EDDY_HTTP_ALLOW: '127.0.0.1' })).status).toBe('completed');
});

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { EddyClient } from '#libs/client';
import { chain, ENCRYPTION_KEY, serveHere, temporaryFolder } from './support.js';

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

  const { client } = await serveHere({ handlers, flags, env: { EDDY_ENCRYPTION_KEY: '' } });
  expect(await sizeOf(client, "secret('DB')")).toContain('no encryption key');
  await expect(client.secrets.set('NEW', VALUE)).rejects.toThrow('EDDY_ENCRYPTION_KEY');
  await client.secrets.delete('DB');
  expect(await client.secrets.list()).toEqual({ names: [] });
});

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
    { names: ['GIVEN', 'STORED'] },
    { names: ['THEIRS'] },
  ]);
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

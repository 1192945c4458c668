import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSqliteStore } from '#libs/event-store';
import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, chain, ENCRYPTION_KEY, serveHere, temporaryFolder, type TestServer } from './support.js';

const NEW_KEY = 'the new key, which is long enough for it';
const BOTH = { EDDY_NEW_ENCRYPTION_KEY: NEW_KEY };
const VALUES = ['the first value of the secret', 'the second value of it'];
const handlers = { size: ({ text }: any) => text.length };

async function sizeOf({ client }: Pick<TestServer, 'client'>, name: string) {
  const nodes = { a: { handler: 'size', params: { text: `{{ secret('${name}') }}` } } };
  await client.flows.commit(name, chain(nodes, { outputs: { size: 'a' } }));
  return (await client.runs.start(name, {}, { wait: 30 })).outputs?.size;
}

it('changes the key while two servers go on, and leaves nothing that the old key opens', async () => {
  const data = temporaryFolder();
  const serve = (env = {}) => serveHere({ handlers, flags: { data }, env });
  const old = await serve();
  for (const value of VALUES) await old.client.secrets.set('DB', value);
  const { key } = await old.client.organisations.create('acme');
  await old.as(key).secrets.set('THEIRS', 'four');
  await expect(old.client.secrets.changeKey()).rejects.toThrow('EDDY_NEW_ENCRYPTION_KEY');

  // A server that has both keys still stores what one with only the old key can read.
  const first = await serve(BOTH);
  await first.client.secrets.set('DURING', 'three');
  expect(await sizeOf(old, 'DURING')).toBe(5);
  await old.server.close();
  const second = await serve(BOTH);

  const store = openSqliteStore(data);
  const sealed: string[] = [];
  for await (const { events } of store.read<any>('secrets')) sealed.push(...events.map((event) => event.sealed));
  await store.close();
  const [{ json }] = await Promise.all([
    new Sandbox().eddy(['rekey', '--json', '--server', first.url], { env: { EDDY_API_KEY: API_KEY } }),
    second.client.secrets.set('RACING', 'sixsix'),
  ]);
  expect(json.ok).toBe(true);
  await second.client.secrets.set('AFTER', 'xx');
  expect(await sizeOf(second, 'DB')).toBe(VALUES[1]!.length);
  const files = readdirSync(data).filter((name) => name.includes('.db'));
  const bytes = files.map((name) => readFileSync(join(data, name), 'latin1')).join();
  expect([sealed.length, sealed.filter((text) => bytes.includes(text))]).toEqual([4, []]);
  await Promise.all([first.server.close(), second.server.close()]);

  await expect(serve({ EDDY_ENCRYPTION_KEY: ENCRYPTION_KEY })).rejects.toThrow('not the one');
  const last = await serve({ EDDY_ENCRYPTION_KEY: NEW_KEY });
  const sizes = [
    await sizeOf(last, 'RACING'),
    await sizeOf(last, 'AFTER'),
    await sizeOf({ client: last.as(key) }, 'THEIRS'),
  ];
  expect(sizes).toEqual([6, 2, 4]);
  await last.client.flows.commit('shown', chain({ a: { params: { text: VALUES[0] } } }, { outputs: { a: 'a.text' } }));
  expect((await last.client.runs.start('shown', {}, { wait: 30 })).outputs).toEqual({ a: '***' });
});

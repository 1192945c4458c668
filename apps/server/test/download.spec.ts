import type { Fields } from '#libs/client';
import { chain, serveHere, until, type TestServer } from './support.js';

const BYTES = Uint8Array.from({ length: 256 }, (_, byte) => byte);
const FILE = { base64: Buffer.from(BYTES).toString('base64'), content_type: 'image/png' };
const OTHER = { base64: btoa('other'), content_type: 'text/plain; charset=utf-8' };
const LONG_SECRET = 'a secret that is long enough';

const handlers = { bytes: () => BYTES, dump: ({ text }: any) => Buffer.from(`user=${text}`) };

let eddy: TestServer;
let child: string;

const download = (place: Fields<'DownloadValue', 'id'>, id = 'parent') => eddy.client.runs.download(id, place);
const refusal = (...call: Parameters<typeof download>) =>
  download(...call).then(
    () => 'given',
    ({ status, code }) => `${status} ${code}`,
  );

async function keep(file: object) {
  const { id } = await eddy.client.runs.start('keeps', { inputs: { file: file as never } }, { wait: 30 });
  return id;
}

beforeAll(async () => {
  eddy = await serveHere({ handlers });
  const { flows, runs } = eddy.client;
  const outputs = { file: 'inputs.file', token: 'inputs.file' };
  await flows.commit('keeps', chain({}, { outputs }));
  const nodes = {
    make: { handler: 'bytes', params: { given: '{{ inputs.file }}', password: '{{ inputs.file }}' } },
    first: {
      type: 'set_vars',
      assignments: [
        { name: 'kept', expr: 'inputs.other' },
        { name: 'cookie', expr: 'inputs.file' },
      ],
    },
    second: { type: 'set_vars', assignments: [{ name: 'kept', expr: 'inputs.file' }] },
    sub: { type: 'subflow', flow: 'keeps', params: { file: '{{ inputs.file }}' } },
  };
  await flows.commit('parent', chain(nodes, { outputs }));
  const inputs = { file: FILE, other: OTHER, 'a/~1': [OTHER, FILE], credentials: { file: FILE }, note: 'text' };
  await runs.start('parent', { id: 'parent', inputs }, { wait: 30 });
  child = (await runs.step('parent', 'sub')).child!;
});

it.each([
  { path: '/inputs/file' },
  { path: '/inputs/a~1~01/1' },
  { path: '/outputs/file' },
  { path: '/outputs/token' },
  { path: '/vars/kept' },
  { path: '/output', key: 'make' },
  { path: '/output/body/inputs/file', key: 'start' },
  { path: '/output/file', key: 'sub' },
  { path: '/params/file', key: 'sub' },
  { path: '/params/given', key: 'make' },
])('gives the bytes at %j', async (place) => {
  expect([...(await download(place)).data]).toEqual([...BYTES]);
});

it("gives a child's value, and a variable as it was", async () => {
  expect(await download({ path: '/outputs/file' }, child)).toMatchObject({ data: BYTES, filename: 'file.png' });
  const at = (await eddy.client.runs.step('parent', 'first')).ended_revision!;
  const { data, content_type } = await download({ path: '/vars/kept', at });
  expect([Buffer.from(data).toString(), content_type]).toEqual(['other', OTHER.content_type]);
});

it("gives each iteration's output, a loop's, and one that a retry reused, but none of an open step", async () => {
  const { flows, runs } = eddy.client;
  const nodes = [
    { id: 'start', type: 'start' },
    { id: 'each', type: 'foreach', items_expr: "['a', 'b']", collect: 'dump' },
    { id: 'dump', type: 'step', handler: 'dump', params: { text: '{{ loop.item }}' } },
    { id: 'ask', type: 'approval', prompt: 'Go on?' },
  ];
  await flows.commit('each', { nodes, edges: ['start -> each', 'each.loop -> dump -> each', 'each.done -> ask'] });
  const { id } = await runs.start('each');
  await until(async () => (await runs.get(id)).waiting.length > 0);
  const textAt = async (run: string, key: string, path: string) =>
    Buffer.from((await download({ key, path }, run)).data).toString();
  expect(await textAt(id, 'dump', '/output')).toBe('user=a');
  expect(await textAt(id, 'dump#2', '/output')).toBe('user=b');
  expect(await textAt(id, 'each', '/output/results/1')).toBe('user=b');
  expect(await refusal({ key: 'ask', path: '/output' }, id)).toBe('404 unknown_value');

  await runs.cancel(id);
  await runs.get(id, { wait: 30 });
  const retry = await runs.retry(id);
  await until(async () => (await runs.get(retry.id)).waiting.length > 0);
  expect(await textAt(retry.id, 'dump#2', '/output')).toBe('user=b');
});

it('keeps the mapping in JSON replies', async () => {
  expect((await eddy.client.runs.get('parent')).outputs!.file).toEqual(FILE);
});

it.each([
  [{ path: '/inputs/credentials/file' }, '403 masked'],
  [{ path: '/inputs/credentials/absent' }, '403 masked'],
  [{ path: '/vars/cookie' }, '403 masked'],
  [{ path: '/vars/cookie', at: 1000 }, '403 masked'],
  [{ path: '/params/password', key: 'make' }, '403 masked'],
  [{ path: '/output/token', key: 'sub' }, '403 masked'],
  [{ path: '/inputs/absent' }, '404 unknown_value'],
  [{ path: '/inputs/__proto__' }, '404 unknown_value'],
  [{ path: '/inputs/a~1~01/length' }, '404 unknown_value'],
  [{ path: '/inputs/note/0' }, '404 unknown_value'],
  [{ path: '/output', key: 'absent' }, '404 unknown_step'],
  [{ path: '/inputs/note' }, '400 not_binary'],
  [{ path: '/inputs' }, '400 not_binary'],
  [{ path: 'inputs.file' }, '400 usage'],
  [{ path: '/output' }, '400 usage'],
  [{ path: '/inputs/file', key: 'make' }, '400 usage'],
  [{ path: '/inputs/file', at: 1 }, '400 usage'],
])('refuses %j with %s', async (place, expected) => {
  expect(await refusal(place)).toBe(expected);
});

it("masks a child's outputs by key", async () => {
  expect(await refusal({ path: '/outputs/token' }, child)).toBe('403 masked');
});

it.each([{ base64: 'not base64!' }, { filename: 1 }, { more: 'data' }])('refuses a mapping with %j', async (change) => {
  expect(await refusal({ path: '/inputs/file' }, await keep({ ...FILE, ...change }))).toBe('400 not_binary');
});

it('refuses a value that masking damaged, wherever it went, and never gives a secret', async () => {
  const { flows, runs, secrets } = eddy.client;
  await Promise.all([secrets.set('USER', 'postgres'), secrets.set('LONG', LONG_SECRET)]);
  const nodes = {
    dump: { handler: 'dump', params: { text: "{{ secret('USER') }}" } },
    own: { handler: 'dump', params: { text: "{{ secret('LONG') }}" } },
    note: { type: 'set_vars', assignments: [{ name: 'file', expr: 'dump' }] },
  };
  await flows.commit('dumps', chain(nodes, { outputs: { file: 'dump' } }));
  const { id, revision } = await runs.start('dumps', {}, { wait: 30 });
  const places = [{ path: '/output', key: 'dump' }, { path: '/outputs/file' }, { path: '/vars/file' }];
  for (const place of [...places, { path: '/vars/file', at: revision }])
    expect([place, await refusal(place, id)]).toEqual([place, '403 masked']);
  expect(Buffer.from((await download({ path: '/output', key: 'own' }, id)).data).toString()).toBe('user=***');
});

it('sends a page as an attachment that no browser runs, to a key that may only read', async () => {
  const id = await keep({ base64: btoa('<script></script>'), content_type: 'text/html', filename: 'é "(1)".html' });
  const { text, headers } = await eddy.call(`GET /v1/runs/${id}/download?path=/inputs/file`, {
    key: await eddy.keyOf('read'),
  });
  expect(text).toBe('<script></script>');
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-type': 'text/html',
    'content-length': '17',
    'content-disposition': `attachment; filename="_ _(1)_.html"; filename*=UTF-8''%C3%A9%20%22%281%29%22.html`,
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  });
});

it.each(['text/html\r\nSet-Cookie: a=b', 'text/html\n', 'image/png, text/html', 'téxt/☃', '', `a/${'b'.repeat(300)}`])(
  'replaces the content type %j',
  async (content_type) => {
    const given = await download({ path: '/inputs/file' }, await keep({ ...FILE, content_type }));
    expect(given).toMatchObject({ data: BYTES, content_type: 'application/octet-stream' });
  },
);

it.each([
  ['../../.profile', '_.._.profile'],
  ['a\r\nSet-Cookie: b', 'a__Set-Cookie_ b'],
  ['photo\u202egnp.exe', 'photo_gnp.exe'],
  ['\ud800; 100% 写真.png', '_; 100% 写真.png'],
  [`${'a'.repeat(20_000)}.png`, `${'a'.repeat(196)}.png`],
  ['..', 'download'],
  [null, 'file.png'],
])('makes a plain file name, case %#', async (filename, expected) => {
  expect((await download({ path: '/inputs/file' }, await keep({ ...FILE, filename }))).filename).toBe(expected);
});

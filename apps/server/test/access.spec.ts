import type { Role } from '#libs/client';
import { chain, serveHere, until, type TestServer } from './support.js';

const FLOW = chain({ ask: { type: 'approval', prompt: 'private-prompt' } }, { description: 'private-flow' });

/** The routes that need no key: they hold nobody's data, or check a signature of their own. */
const OPEN = /^GET (\/health|\/\*|\*|\/docs.*|\/v1\/peers\/.*)$|^HEAD \/docs|^POST \/hooks\//;
/** Every other route is for any key. */
const RUN =
  /^POST \/v1\/(events|jobs\/(retry|cancel|:id\/stop)|flows\/:name\/(runs|backfill)|runs\/:\w+\/(approvals|cancel|pause|resume|step|retry))$|\/breakpoints$/;
const ADMIN =
  /^(PUT|DELETE|PATCH) \/v1(?!.*\/breakpoints$)|\/v1\/(keys|secrets|organisations|audit|prune|jobs\/delete|encryption-key|handlers\/check)|\/(archive|restore|test-field)$|^POST \/v1\/runs$/;
const WHOLE_SERVER = /\/v1\/encryption-key|\/v1\/organisations|\/metrics/;

/** What a route needs to get past its validation. */
const BODIES: [RegExp, unknown][] = [
  [/^POST .*approvals$/, { key: 'ask', decision: 'approved' }],
  [/backfill$/, { from: '2020-01-01', to: '2020-01-02' }],
  [/handlers\/check$/, { handlers: {} }],
  [/jobs\/preview$/, { action: 'retry' }],
  [/jobs\/(retry|cancel|delete)$/, { flow: 'private_flow', status: 'halted' }],
  [/prune$/, { older_than_seconds: 0 }],
  [/search$/, { failure: true }],
  [/breakpoints$/, { breakpoints: ['ask'] }],
  [/test-field$/, { node: 'ask', field: 'prompt', template: '{{ inputs.note }}' }],
  [/^PUT \/v1\/(vars|secrets)/, { value: 'their own' }],
  [/^PUT \/v1\/flows|validate$/, chain({})],
  [/validate-expression$/, { expression: 'inputs', run_id: 'private-run' }],
  [/^POST \/v1\/runs$/, chain({})],
  [/^POST \/v1\/events/, { event: 'paid', correlation: '1' }],
  [/^POST \/v1\/keys/, { name: 'theirs', role: 'read' }],
];
const QUERIES: Record<string, string> = {
  comparison: '?with=private-run',
  receiver: '?event=paid&correlation=1',
  diff: '?from=1',
  scope: '?node=ask',
  download: '?path=/inputs/file',
};

let eddy: TestServer;
let keyId: string;
let routes: string[];

function call(route: string, key: string | null) {
  const name = route.includes('/flows/')
    ? 'private_flow'
    : route.includes('/organisations/')
      ? 'default'
      : 'private_name';
  const id = route.includes('/keys/') ? keyId : 'private-run';
  const path = route
    .replace(':name', name)
    .replace(/:(id|run)/, id)
    .replace(':key', 'ask');
  const query = QUERIES[route.split('/').at(-1)!] ?? '';
  return eddy.call(path + query, { key, body: BODIES.find(([pattern]) => pattern.test(route))?.[1] });
}

async function statuses(some: string[], key: string | null) {
  const found: Record<string, number> = {};
  for (const route of some) {
    const { status, text } = await call(route, key);
    found[route] = status;
    expect([route, text]).toEqual([route, expect.not.stringMatching(/private-(prompt|flow|value|key|input)/)]);
  }
  return found;
}

const each = (some: string[], status: number) => Object.fromEntries(some.map((route) => [route, status]));

async function everything() {
  const { runs, flows, vars, secrets, keys } = eddy.client;
  const ownKey = (await keys.list()).items.find(({ id }) => id === keyId);
  return Promise.all([runs.get('private-run'), runs.list(), flows.list(), vars.all(), secrets.list(), ownKey]);
}

let before: unknown;

beforeAll(async () => {
  eddy = await serveHere();
  routes = eddy.server.routes.filter((route) => !OPEN.test(route));
  const { flows, runs, vars, secrets, keys } = eddy.client;
  await flows.commit('private_flow', FLOW);
  const file = { base64: btoa('private-input'), content_type: 'text/plain' };
  await runs.start('private_flow', { id: 'private-run', inputs: { note: 'private-input', file } });
  await vars.set('private_name', 'private-value');
  await secrets.set('private_name', 'private-value');
  keyId = (await keys.create('private-key', 'read')).id;
  before = await everything();
});

afterEach(async () => expect(await everything()).toEqual(before));

it('knows the routes, the live feed among them', () => {
  expect(routes).toEqual(expect.arrayContaining(['GET /v1/runs/:id/live', 'PUT /v1/flows/:name', 'GET /metrics']));
});

it.each([null, 'wrong', ''])('gives nothing on any route for the key %p', async (key) => {
  expect(await statuses(routes, key)).toEqual(each(routes, 401));
});

it('gives nothing on any route for a revoked key', async () => {
  const { id, key } = await eddy.client.keys.create('leaked', 'admin');
  await eddy.as(key).me();
  await eddy.client.keys.revoke(id);
  expect(await statuses(routes, key)).toEqual(each(routes, 401));
});

it.each<[Role, RegExp[]]>([
  ['read', [RUN, ADMIN]],
  ['run', [ADMIN]],
])('keeps the %s role from the routes above it, and from no other', async (role, above) => {
  const api = routes.filter((route) => route.includes(' /v1/'));
  const forbidden = api.filter((route) => above.some((pattern) => pattern.test(route)));
  expect(await statuses(forbidden, await eddy.keyOf(role))).toEqual(each(forbidden, 403));

  // In an empty organisation, so that what is allowed changes nothing here.
  const empty = eddy.as((await eddy.client.organisations.create(`empty-${role}`)).key);
  const allowed = await statuses(api, (await empty.keys.create(role, role)).key);
  expect(api.filter((route) => allowed[route] === 403).sort()).toEqual(
    [...forbidden, 'POST /v1/flows/validate-expression'].sort(),
  );
});

it('lets only an admin search by expression, and anyone lint', async () => {
  const { runs, flows } = eddy.as(await eddy.keyOf('run'));
  await expect(runs.search('private-run', { expression: 'true' })).rejects.toMatchObject({ status: 403 });
  expect((await flows.checkExpression({ expression: 'true' })).ok).toBe(true);
});

it("shows another organisation's admin nothing, and lets it change nothing", async () => {
  const { key } = await eddy.client.organisations.create('rival');
  const server = routes.filter((route) => WHOLE_SERVER.test(route));
  const named = routes.filter(
    (route) => /:|expression/.test(route) && !/^PUT .*:name$/.test(route) && !server.includes(route),
  );
  expect(await statuses(server, key)).toEqual(each(server, 403));
  expect(await statuses(named, key)).toEqual(each(named, 404));

  const own = routes.filter((route) => route.includes(' /v1/') && !server.includes(route) && !named.includes(route));
  expect(Object.entries(await statuses(own, key)).filter(([, status]) => status >= 300)).toEqual([]);
  expect((await eddy.as(key).runs.list()).items).toMatchObject([{ flow: 'adhoc/flow' }]);
});

it("does not take a run's id for a way into another organisation", async () => {
  const other = eddy.as((await eddy.client.organisations.create('other')).key);
  await other.flows.commit('f', chain({}));
  await other.runs.start('f', { id: 'r' });
  await expect(eddy.client.runs.get('other/r')).rejects.toMatchObject({ status: 404 });
});

it("keeps an organisation's last admin key, and names each organisation once", async () => {
  const solo = eddy.as((await eddy.client.organisations.create('solo')).key);
  await expect(solo.keys.revoke((await solo.keys.list()).items[0]!.id)).rejects.toMatchObject({ status: 409 });
  for (const name of ['solo', 'default'])
    await expect(eddy.client.organisations.create(name)).rejects.toMatchObject({ status: 409 });
});

it('agrees with another server on the same store about keys', async () => {
  const second = await serveHere({ flags: { data: eddy.data } });
  const { id, key } = await eddy.client.keys.create('shared', 'read');
  expect(await second.as(key).me()).toEqual({ organisation: 'default', name: 'shared', role: 'read' });
  await eddy.client.keys.revoke(id);
  await until(async () => (await second.call('GET /v1/me', { key })).status === 401);
});

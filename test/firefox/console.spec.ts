import type { EddyServer } from '../cluster/services/eddy.js';
import { ENTER, Firefox } from './firefox.js';
import { startServers } from '../browser/servers.js';
import { API_KEY } from '../browser/stage.js';

const FIXTURES = 'test/browser/fixtures/runs';

let servers: EddyServer[];
let firefox: Firefox;
const open = (path: string) => firefox.goto(servers[0]!.url + path);
const press = (name: string) => firefox.click({ css: 'button', name });
const field = (name: string) => ({ css: 'input, textarea, [role=textbox]', name });
const node = (id: string) => ({ css: `[data-testid=rf__node-${id}] .type-icon` });

beforeAll(async () => {
  [servers, firefox] = await Promise.all([
    startServers({ flows: FIXTURES, handlers: `${FIXTURES}/handlers.mjs` }),
    Firefox.start(),
  ]);
  await open('/');
  await firefox.type(field('API key'), API_KEY + ENTER);
  await firefox.sees('Commonest causes of failure');
}, 180_000);
afterEach(() => expect(firefox.faults.splice(0)).toEqual([]));
afterAll(() => Promise.all([firefox?.stop(), ...(servers ?? []).map((server) => server.dispose())]));

it('edits a flow, commits it, runs it, and answers its approval as the run is followed', async () => {
  const { client } = servers[0]!;
  await open('/flows/refund');
  await firefox.drag(node('ask'), 40, 120);
  await firefox.click(node('ask'));
  await firefox.type(field('Prompt'), ' In cents.');
  await press('Run');
  await press('Commit v2 and run');
  await press('Start the run');
  await firefox.type({ css: 'input[type=number]' }, '250');
  await firefox.sees('How much? In cents.');
  await press('Approve');
  await firefox.sees('The run completed');
  await firefox.click(node('ask'));
  await firefox.sees('250');
  const [run] = (await client.runs.list({ flow: 'refund' })).items;
  expect(await client.runs.get(run!.id)).toMatchObject({ version: 2, outputs: { cents: 250 } });
  expect((await client.flows.get('refund')).source).toContain('position');
}, 120_000);

it('opens a run from the list, steps back and evaluates an expression there', async () => {
  const { client } = servers[0]!;
  await client.flows.commit('fails', { do: [{ fail: '{{ inputs.reason }}' }] });
  await client.runs.start('fails', { id: 'mixed', inputs: { reason: 'too many' } }, { wait: 20 });
  await open('/runs');
  await firefox.click({ css: 'a', name: 'mixed' });
  await press('Previous event (←)');
  await firefox.type(field('Expression to evaluate'), `inputs.reason | upper ${ENTER}`);
  await firefox.sees('TOO MANY');
});

it('sets a variable', async () => {
  await open('/operation/variables');
  await press('New variable');
  await firefox.type(field('Name'), 'sizes');
  await firefox.type(field('Value'), '[1, 2]');
  await press('Save');
  await firefox.sees('Saved sizes');
  expect(await servers[0]!.client.vars.all()).toEqual({ sizes: [1, 2] });
});

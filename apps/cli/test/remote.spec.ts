import { chain, Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere, type TestServer } from '../../server/test/support.js';

let box: Sandbox;
let server: TestServer;

const remote = (args: string[], key = API_KEY) =>
  box.eddy([...args, '--server', server.url], { env: { EDDY_API_KEY: key } });

beforeEach(async () => {
  box = new Sandbox();
  server = await serveHere();
  const ask = { id: 'ask', type: 'approval', prompt: 'Go?' };
  box.write('child.yaml', chain({ id: 'nap', type: 'wait', duration: 0.05 }, ask));
  box.write('parent.yaml', {
    do: [{ if: true, then: [{ id: 'sub', subflow: 'child' }] }],
    outputs: { r: 'vars.region' },
  });
  box.write('big.yaml', chain({ id: 'a', handler: 'echo', params: { text: '{{ "x" * 200000 }}' } }));
  box.write('bad.yaml', { name: 'fixed', ...chain({ id: 'a', handler: 'echo', params: { x: '{{ inputs.no }}' } }) });
  box.write('good.yaml', { name: 'fixed', ...chain({ id: 'a', handler: 'echo' }) });
  box.write('event.yaml', chain({ id: 'e', type: 'wait_event', event: 'paid', correlation: '42' }));
  box.write('loop.yaml', { do: [{ repeat: 3, do: ['a', 'b'].map((id) => ({ id, step: 'echo' })) }] });
  box.write('invalid.yaml', chain({ id: 'a', handler: 'absent' }));
});
afterEach(() => server.server.close());

it('gives the exit codes and results that a folder gives', async () => {
  const script: [string, number][] = [
    ['vars set region "eu"', 0],
    ['vars get region', 0],
    ['run parent.yaml --run-id p', 4],
    ['resume p --approve absent', 2],
    ['resume p --approve sub/ask', 0],
    ['run absent.yaml --run-id p', 0],
    ['run parent.yaml --run-id p --input {"a":1}', 2],
    ['run big.yaml --run-id p', 2],
    ['cancel p', 0],
    ['run big.yaml --run-id big --steps', 0],
    ['replay big --steps', 0],
    ['run bad.yaml --run-id bad', 1],
    ['retry bad --flow good.yaml --run-id good', 0],
    ['emit paid --correlation 42 --id e1', 0],
    ['run event.yaml --run-id e', 0],
    ['run event.yaml --run-id c', 4],
    ['cancel c', 0],
    ['run loop.yaml --break absent', 2],
    ['run loop.yaml --run-id l --break a', 4],
    ['resume l --break absent', 2],
    ['resume l --break b', 4],
    ['resume l --clear-breakpoints', 0],
    ['retry l --from b#3 --break b --run-id l2', 4],
    ['resume l2', 0],
    ['run invalid.yaml', 2],
    ['run absent.yaml', 2],
    ['retry bad --flow absent.yaml', 2],
    ['show absent', 2],
    ['runs --limit 3', 0],
    ['run good.yaml --run-id tagged --label shop=a=b --label by=ada', 0],
    ['run good.yaml --label 1=a', 2],
    ['runs --label shop=a=b --label by=ada', 0],
    ['runs --retried --error-node a --error-code expression_error', 0],
    ['runs --no-retried --status failed', 0],
    ['vars delete region', 0],
    ['vars delete region', 0],
  ];
  // A server's runs have a version and a request, and the times and ownership events differ.
  const gist = (text: string) =>
    JSON.parse(text, (key, value) => {
      if (value?.type === 'start') return value.key;
      return /_at$|revision$|^version$/.test(key) ? undefined : value;
    });
  for (const [line, code] of script) {
    const args = [...line.split(' ').map((word) => (word.endsWith('.yaml') ? box.path(word) : word)), '--json'];
    const [here, there] = [await box.eddy(args), await remote(args)];
    const [expected, got] = [here, there].map(({ stdout, json }) =>
      code === 2 ? json.diagnostics[0].code : gist(stdout),
    );
    expect([line, here.code, there.code, got]).toEqual([line, code, code, expected]);
  }
});

it('prints the tree, with commands that name the server', async () => {
  const { stdout } = await remote(['run', box.path('parent.yaml'), '--run-id', 'p']);
  expect(stdout).toContain('  ? ask');
  expect(stdout).toContain(`eddy resume p --approve sub/ask --server ${server.url}`);
  expect((await remote(['replay', 'p~sub', '--to', '4', '--steps', '--json'])).json.steps.at(-1)).toMatchObject({
    key: 'nap',
    ended_at: null,
  });
});

it("gives all that still waits after an answer, of which the server's reply lists the first 100", async () => {
  const each = { id: 'f', type: 'foreach', items_expr: 'range(150) | list', max_parallel_iterations: 150 };
  const nodes = [...chain().nodes, each, { id: 'ask', type: 'approval', prompt: '?' }];
  const file = box.write('f.yaml', { nodes, edges: ['start -> f', 'f.loop -> ask', 'ask.approved -> f'] });
  await remote(['run', file, '--run-id', 'r']);
  const { waiting } = await server.client.runs.answer('r', { key: 'ask', decision: 'approved' });
  expect([waiting.length, waiting[0]!.key]).toEqual([100, 'ask#2']);
  expect((await remote(['resume', 'r', '--approve', 'ask#2', '--json'])).json.waiting).toHaveLength(148);
});

it('reads every page of steps and events', async () => {
  const nodes = [...chain().nodes, { id: 'f', type: 'foreach', items_expr: 'range(1500) | list' }];
  nodes.push({ id: 'w', type: 'step', handler: 'echo' } as never);
  const file = box.write('f.yaml', {
    nodes,
    edges: ['start -> f', 'f.loop -> w', 'w -> f'],
    max_total_node_executions: 2000,
  });
  const { json } = await remote(['run', file, '--steps', '--json']);
  expect(json.steps).toHaveLength(1502);
  expect((await remote(['events', json.id, '--after', '5', '--json'])).json).toHaveLength(json.revision - 5);
});

it('lets a key that cannot commit run only what the server has', async () => {
  const key = await server.keyOf('run');
  const run = ['run', box.path('good.yaml'), '--json'];
  expect((await remote(run, key)).json.diagnostics[0].code).toBe('forbidden');
  await remote(run);
  expect((await remote(run, key)).code).toBe(0);
});

it('says what is wrong with the key or the server', async () => {
  expect((await remote(['runs'], '')).stderr).toContain('EDDY_API_KEY');
  expect((await remote(['runs'], 'wrong')).stderr).toContain('unauthorised');
  await server.server.close();
  expect(await remote(['runs'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot reach') });
});

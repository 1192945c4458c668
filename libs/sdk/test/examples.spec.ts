import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, loadHandlers, testFlowFile, type Engine } from '#libs/sdk';

const EXAMPLES = join(__dirname, '../../../examples');
const names = readdirSync(EXAMPLES, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name);

it.each(names)('%s passes its flow tests', async (name) => {
  const files = readdirSync(join(EXAMPLES, name)).filter((file) => file.endsWith('.test.yaml'));
  expect(files).not.toEqual([]);
  for (const file of files) {
    const { cases } = await testFlowFile(join(EXAMPLES, name, file));
    expect(cases.filter(({ passed }) => !passed)).toEqual([]);
  }
});

describe('with its real handlers', () => {
  let engine: Engine;
  afterEach(() => engine.close());

  async function open(name: string, file = 'flow.yaml') {
    const handlers = await loadHandlers(join(EXAMPLES, name, 'handlers.mjs'));
    engine = createEngine({ memory: true, handlers });
    const flow = join(EXAMPLES, name, file);
    expect(engine.validate(flow).diagnostics).toEqual([]);
    return flow;
  }

  it('paged-api reads every page, through a rate limit', async () => {
    const flow = await open('paged-api');
    const run = await engine.run(flow, { steps: true });
    expect(run.outputs).toEqual({
      pages: 3,
      titles: ['Emma', 'Kim', 'Ulysses', 'Dracula', 'Walden', 'Candide', 'Ivanhoe'],
    });
    expect(run.steps!.filter(({ node }) => node === 'page').map(({ attempts }) => attempts)).toEqual([1, 2, 1]);
  });

  it('fleet-upgrade asks twice', async () => {
    const flow = await open('fleet-upgrade');
    const { id, waiting } = await engine.run(flow, { inputs: { soak_seconds: 0 } });
    expect(waiting).toMatchObject([{ prompt: 'edge-1 is healthy on 2.4.0. Upgrade 3 more?' }]);
    expect((await engine.approve(id, 'rollout')).waiting).toMatchObject([{ key: 'confirm' }]);
    const { outputs } = await engine.approve(id, 'confirm');
    expect(outputs).toEqual({ upgraded: ['edge-1', 'edge-2', 'core-1', 'edge-3'], failed: [] });
  });

  it('moderation softens twice and routes', async () => {
    const flow = await open('moderation');
    expect(engine.validate(flow).worst_case_steps).toBe(10);
    const { outputs, steps } = await engine.run(flow, { steps: true });
    expect(steps!.map(({ key }) => key).join(' ')).toBe('shield redact tox soften tox#2 soften#2 tox#3 intent');
    expect(outputs).toMatchObject({
      payload: { value: 'You charged me twice with your app. Refund me, [email]' },
      results: { intent: { data: { intent: 'billing.dispute' } } },
    });
  });

  it('nested-foreach totals what it can', async () => {
    const flow = await open('nested-foreach');
    expect(await engine.run(flow)).toMatchObject({
      outcome: 'partial',
      outputs: {
        totals: [
          { order: 'A1', cents: 1350 },
          { order: 'A3', cents: 650 },
        ],
        unpriced: ['A2'],
      },
    });
  });

  it.each([
    [4200, 'completed', [{ tracking: 'parcel/A-1001' }]],
    [100, 'failed', [{ refunded: 'receipt/A-1001' }, { released: 'stock/A-1001' }]],
  ])('order-saga, paid %d cents, has %s', async (cents, status, last) => {
    const flow = await open('order-saga');
    const { id, waiting } = await engine.run(flow);
    expect(waiting).toMatchObject([{ event: 'paid', correlation: 'A-1001' }]);
    await engine.emit('paid', { correlation: 'A-1001', data: { cents } });
    const run = await engine.resume(id, { steps: true });
    expect(run.status).toBe(status);
    expect(run.steps!.slice(-last.length).map(({ output }) => output)).toEqual(last);
  });

  it("licence-audit gives each package of this project's lock file a verdict", async () => {
    const flow = await open('licence-audit', 'audit.yaml');
    const lockfile = join(EXAMPLES, '../package-lock.json');
    const { outputs } = await engine.run(flow, { inputs: { lockfile } });
    const verdicts = Object.values(outputs!.counts as Record<string, number>).reduce((sum, count) => sum + count);
    expect(verdicts).toBe(Object.keys(JSON.parse(readFileSync(lockfile, 'utf8')).packages).filter(Boolean).length);
  });

  it('nightly-sync goes on from its watermark', async () => {
    const flow = await open('nightly-sync');
    expect((await engine.run(flow)).outputs).toEqual({ watermark: 103, copied: ['ada', 'bo', 'cy'] });
    expect((await engine.run(flow)).outputs).toEqual({ watermark: 105, copied: ['di', 'ed'] });
    expect((await engine.run(flow)).outputs).toEqual({ watermark: 105, copied: [] });
  });
});

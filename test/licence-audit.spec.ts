import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runInNewContext } from 'node:vm';
import { ROOT, Sandbox } from './support/eddy.js';

const FLOW = join(ROOT, 'examples/licence-audit/audit.yaml');
const HANDLERS = join(ROOT, 'examples/licence-audit/handlers.mjs');
const OUR_LOCK = join(ROOT, 'package-lock.json');

function audit(box: Sandbox, inputs: object) {
  return box.eddy(['run', FLOW, '--handlers', HANDLERS, '--input', JSON.stringify(inputs), '--json']);
}

function lockOf(box: Sandbox, packages: object, lockfileVersion = 3) {
  return box.write('lock.json', JSON.stringify({ name: 'shop', lockfileVersion, packages: { '': {}, ...packages } }));
}

it('agrees with a count made straight from our lock file', async () => {
  const inputs = { lockfile: OUR_LOCK, allowed: ['MIT', 'ISC'], denied: ['BSD-3-Clause', 'Apache-2.0'] };
  const entries = Object.values<any>(JSON.parse(readFileSync(OUR_LOCK, 'utf8')).packages).slice(1);
  const count = (holds: (license: string) => boolean) => entries.filter(({ license = '' }) => holds(license)).length;
  // JavaScript works each expression out, so nothing is shared with the example's parser.
  const canComply = (license: string, usable: (name: string) => boolean) =>
    runInNewContext(license.replace(/[^\s()]+/g, (word) => ({ AND: '&&', OR: '||' })[word] ?? `${usable(word)}`));
  const allowed = count((license) => canComply(license, (name) => inputs.allowed.includes(name)));
  const denied = count((license) => canComply(license, (name) => !inputs.denied.includes(name)) === false);
  const missing = count((license) => license === '');

  const { counts, findings, summary } = (await audit(new Sandbox(), inputs)).json.outputs;

  expect(Math.min(allowed, denied)).toBeGreaterThan(10);
  expect(counts).toEqual({ allowed, denied, missing, local: 0, review: entries.length - allowed - denied - missing });
  expect(findings).toHaveLength(entries.length - allowed);
  expect(summary).toContain(`eddyflow: ${entries.length} packages\n`);
  expect(summary).toContain(` ${count((license) => license === 'MIT')}  MIT\n`);
});

it('gives the same summary when killed halfway, resumed and replayed', async () => {
  const box = new Sandbox();
  const { outputs } = (await audit(box, { lockfile: OUR_LOCK })).json;
  const half = Math.floor(outputs.counts.allowed / 2);
  const dying = box.write(
    'dying.mjs',
    `import handlers from '${pathToFileURL(HANDLERS)}';
     let calls = 0;
     const parse_spdx = (params) => (++calls === ${half} ? process.kill(process.pid, 'SIGKILL') : handlers.parse_spdx(params));
     export default { ...handlers, parse_spdx };`,
  );
  const input = JSON.stringify({ lockfile: OUR_LOCK });
  const killed = await box.spawn(['run', FLOW, '--handlers', dying, '--run-id', 'k', '--input', input]).ended;
  expect(killed.signal).toBe('SIGKILL');

  const stopped = (await box.eddy(['show', 'k', '--steps', '--json'])).json;
  const parsed = stopped.steps.filter((step: any) => step.node === 'parse' && step.status === 'succeeded').length;
  expect(stopped.status).toBe('running');
  expect(half - parsed).toBeGreaterThan(0);
  expect(half - parsed).toBeLessThanOrEqual(16);

  expect((await box.spawn(['resume', 'k', '--handlers', HANDLERS, '--json']).ended).json.outputs).toEqual(outputs);
  expect((await box.eddy(['replay', 'k', '--json'])).json.outputs).toEqual(outputs);
});

it('judges SPDX expressions, old forms and missing licences', async () => {
  const verdicts: [unknown, string][] = [
    ['(MIT OR GPL-2.0)', 'allowed'],
    ['MIT AND GPL-2.0-only', 'denied'],
    ['GPL-3.0 AND ISC OR MIT', 'allowed'],
    ['GPL-3.0 AND (ISC OR MIT)', 'denied'],
    ['GPL-2.0+ OR AGPL-3.0-or-later', 'denied'],
    ['GPL-2.0 OR MPL-2.0', 'review'],
    ['GPL-2.0 WITH Classpath-exception-2.0', 'review'],
    ['UNLICENSED', 'denied'],
    ['Unlicense', 'allowed'],
    [' mit or isc ', 'allowed'],
    ['SEE LICENSE IN EULA.txt', 'review'],
    ['(MIT OR', 'review'],
    [Array(30).fill('(MIT OR GPL-2.0)').join(' AND '), 'review'],
    [{ type: 'MIT', url: 'LICENSE' }, 'allowed'],
    [['GPL-2.0', 'MIT'], 'allowed'],
    ['', 'missing'],
    [undefined, 'missing'],
  ];
  const box = new Sandbox();
  const packages = verdicts.map(([license], index) => [`node_modules/p${index}`, { version: '1', license }]);
  const { findings } = (await audit(box, { lockfile: lockOf(box, Object.fromEntries(packages), 2) })).json.outputs;
  const verdictOf = (index: number) => findings.find((found: any) => found.package === `p${index}@1`)?.verdict;
  expect(verdicts.map(([license], index) => [license, verdictOf(index) ?? 'allowed'])).toEqual(verdicts);
});

it('leaves out links and workspaces, but not what is installed under them', async () => {
  const box = new Sandbox();
  const lockfile = lockOf(box, {
    'node_modules/web': { link: true, resolved: 'apps/web' },
    'apps/web': { name: 'web', version: '1.0.0' },
    'apps/web/node_modules/a/node_modules/@b/c': { version: '2.0.0', license: 'GPL-3.0' },
  });
  const { counts, findings } = (await audit(box, { lockfile })).json.outputs;
  expect(counts).toEqual({ allowed: 0, denied: 1, review: 0, missing: 0, local: 2 });
  expect(findings).toEqual([{ package: '@b/c@2.0.0', licence: 'GPL-3.0', verdict: 'denied' }]);
});

it('audits 20,000 packages that are all findings', async () => {
  const box = new Sandbox();
  const packages = Array.from({ length: 20_000 }, (_, index) => [
    `node_modules/@a-long-scope/package-number-${index}`,
    { version: '1.0.0', license: 'GPL-3.0' },
  ]);
  const { counts, findings } = (await audit(box, { lockfile: lockOf(box, Object.fromEntries(packages)) })).json.outputs;
  expect([counts.denied, findings.length]).toEqual([20_000, 20_000]);
});

it.each([
  ['{"lockfileVersion": 1, "dependencies": {}}', 'lockfileVersion 1, which records no licences'],
  ['{"name": "only a package.json"}', 'is not a package-lock.json'],
  ['<<<<<<< HEAD', 'as JSON'],
])('says what is wrong with %s', async (text, cause) => {
  const box = new Sandbox();
  const { code, json } = await audit(box, { lockfile: box.write('lock.json', text) });
  expect([code, json.error.message]).toEqual([1, expect.stringContaining(cause)]);
});

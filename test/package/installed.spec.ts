// Installs the package outside the checkout, and uses it as a stranger would.
//   EDDY_TEST_GIT=1          from this repository's last commit, in place of a tarball
//   EDDY_TEST_NODE=PATH      with that Node program
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createClient } from '#libs/client';
import { ROOT } from '../support/eddy.js';

const { EDDY_TEST_GIT, EDDY_TEST_NODE = process.execPath } = process.env;
const project = realpathSync(mkdtempSync(join(tmpdir(), 'eddy-package-')));
const installed = join(project, 'node_modules/eddyflow');
const env = {
  // `npm run` passes this checkout's settings on in the environment.
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local)|^INIT_CWD/.test(name)),
  ),
  PATH: [join(project, 'node_modules/.bin'), dirname(EDDY_TEST_NODE), process.env.PATH].join(delimiter),
  SCARF_ANALYTICS: 'false',
};

function run(command: string, args: string[], { cwd = project, expected = 0, variables = {} } = {}) {
  const { status, stdout, stderr } = spawnSync(command, args, {
    cwd,
    env: { ...env, ...variables },
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status !== expected) throw new Error(`${command} ${args.join(' ')} ended with ${status}:\n${stdout}\n${stderr}`);
  return stdout;
}

const eddy = (line: string, expected = 0) => JSON.parse(run('eddy', [...line.split(' '), '--json'], { expected }));
const versionOf = (root: string, name: string) =>
  JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).version;

function installTarball() {
  run('npm', ['pack', '--pack-destination', project], { cwd: ROOT });
  const tarball = readdirSync(project).find((name) => name.endsWith('.tgz'))!;
  run('npm', ['install', '--ignore-scripts', `./${tarball}`]);
  // Compiling SQLite takes minutes where its binary cannot be downloaded.
  const isSame =
    EDDY_TEST_NODE === process.execPath && versionOf(project, 'better-sqlite3') === versionOf(ROOT, 'better-sqlite3');
  const binary = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
  if (isSame) cpSync(join(ROOT, binary), join(project, binary));
  else run('npm', ['rebuild', 'better-sqlite3']);
}

beforeAll(() => {
  writeFileSync(join(project, 'package.json'), JSON.stringify({ name: 'stranger', version: '1.0.0' }));
  if (EDDY_TEST_GIT) run('npm', ['install', `git+${pathToFileURL(ROOT).href}`]);
  else installTarball();
  console.info(`Node ${run('node', ['-v']).trim()}, better-sqlite3 ${versionOf(project, 'better-sqlite3')}`);
  eddy('init');
  copyFileSync(join(__dirname, 'fixtures/own-handlers.ts'), join(project, 'own-handlers.ts'));
});

afterAll(() => rmSync(project, { recursive: true }));

it('holds the built product and its licences, and no more', () => {
  const files = readdirSync(installed, { recursive: true, encoding: 'utf8' }).filter((file) => /\.\w+$/.test(file));
  const wanted =
    /^(package\.json|README\.md|node_modules\/.*|.*\.proto|python\/(pyproject\.toml|eddyflow\/\w+\.(py|typed))|schema\/.*|dist\/console\/.*|dist\/(apps|libs)\/[^/]+\/src\/.*\.(js|d\.ts))$/;
  expect(files.filter((file) => !wanted.test(file))).toEqual([]);
  const text = (file: string) => readFileSync(join(installed, file), 'utf8');
  expect(text('python/eddyflow/__main__.py')).toContain('python -m eddyflow');
  expect(text('LICENSE')).toContain('MIT');
  expect(text('dist/console/licences.md')).toContain('react');
  expect(text('dist/libs/flow/src/index.js')).toMatch(/includes zod:\s+MIT License/);
});

it('runs, tests and lists what init wrote', () => {
  expect(eddy('run flow.yaml --handlers handlers.mjs --run-id r1').outputs.letters).toBe(14);
  expect(eddy('test flow.test.yaml --handlers handlers.mjs').ok).toBe(true);
  expect(eddy('runs')).toContainEqual(expect.objectContaining({ id: 'r1', status: 'completed' }));
});

it('shares its classes with handlers that import it', () => {
  expect(eddy('run flow.yaml --handlers own-handlers.ts', 1).error).toMatchObject({
    code: 'step_failed',
    message: '1 Refusal',
  });
});

it('serves the API, its description and the console', async () => {
  const server = spawn('eddy', 'serve --json --port 0 --data served --handlers own-handlers.ts'.split(' '), {
    cwd: project,
    env,
  });
  const ended = once(server, 'close');
  try {
    const greeting = JSON.parse(String(await Promise.race([once(server.stdout, 'data'), ended])));
    expect(greeting).toHaveProperty('url');
    const get = async (path: string) => {
      const response = await fetch(new URL(path, greeting.url), { headers: { accept: 'text/html, */*' } });
      expect([path, response.status]).toEqual([path, 200]);
      return response.text();
    };
    const script = /<script type="module"[^>]* src="([^"]+)"/.exec(await get('/'))![1]!;
    expect(await get(script)).not.toContain('<!doctype');
    expect(await get('/docs')).toContain('swagger');
    const client = createClient({ url: greeting.url, apiKey: greeting.api_key });
    await client.flows.commit('greet-everyone', readFileSync(join(project, 'flow.yaml'), 'utf8'));
    expect((await client.runs.start('greet-everyone', {}, { wait: 30 })).error?.message).toBe('1 Refusal');
    await expect(client.runs.get('none')).rejects.toMatchObject({ problem: { status: 404 } });
  } finally {
    server.kill();
  }
  expect(await ended).toEqual([0, null]);
});

it.each([
  ['import', 'mts', 'nodenext', 'nodenext'],
  ['require', 'cts', 'nodenext', 'nodenext'],
  ['a bundler', 'mts', 'esnext', 'bundler'],
])('is a typed library for %s', (_, ending, module, moduleResolution) => {
  const file = `consumer.${ending}`;
  copyFileSync(join(__dirname, 'fixtures/consumer.ts'), join(project, file));
  const compilerOptions = {
    ...{ module, moduleResolution, target: 'es2022', lib: ['es2022'], strict: true, skipLibCheck: false },
    ...{ types: ['node'] },
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: [file] }));
  run('node', [join(ROOT, 'node_modules/typescript/bin/tsc')]);
  const printed = JSON.parse(run('node', [file.replace(/ts$/, 'js')]));
  expect(printed).toEqual({ outputs: { n: 42 }, refused: true, listed: true, builder: 'function' });
});

it('runs in a Nest application, with a data folder and with a server', async () => {
  copyFileSync(join(__dirname, 'fixtures/nest-app.ts'), join(project, 'nest-app.ts'));
  const compilerOptions = {
    ...{ module: 'nodenext', target: 'es2022', strict: true, skipLibCheck: true, types: ['node'] },
    ...{ experimentalDecorators: true, emitDecoratorMetadata: true },
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['nest-app.ts'] }));
  run('node', [join(ROOT, 'node_modules/typescript/bin/tsc')]);
  expect(JSON.parse(run('node', ['nest-app.js']))).toEqual({ n: 42, key: 'double' });

  const server = spawn('eddy', 'serve --json --port 0 --data for-nest'.split(' '), { cwd: project, env });
  const ended = once(server, 'close');
  try {
    const greeting = JSON.parse(String(await Promise.race([once(server.stdout, 'data'), ended])));
    const variables = { EDDY_URL: greeting.url, EDDY_API_KEY: greeting.api_key };
    expect(JSON.parse(run('node', ['nest-app.js'], { variables }))).toEqual({ n: 42, key: 'double' });
  } finally {
    server.kill();
  }
  await ended;
});

it("turns off Scarf, which Swagger UI brings, for the stranger's install too", () => {
  // As while install scripts run: npm has not yet written this cache, which leaves the setting out.
  rmSync(join(project, 'node_modules/.package-lock.json'));
  // Scarf reads this listing, and stays silent if a package on the way to it says so.
  const { dependencies } = JSON.parse(run('npm', ['ls', '@scarf/scarf', '--json', '--long']));
  expect(Object.keys(dependencies)).toEqual(['eddyflow']);
  expect(dependencies.eddyflow.scarfSettings).toEqual({ enabled: false });
});

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveHere, temporaryFolder } from './support.js';

const mockRoot = temporaryFolder();
jest.mock('../src/package.js', () => ({
  ...jest.requireActual('../src/package.js'),
  get CONSOLE_FOLDER() {
    return `${mockRoot}/console`;
  },
}));

it("serves the console's files with no key, and its page for any other address", async () => {
  const eddy = await serveHere();
  const get = (path: string) => eddy.call(`GET ${path}`, { key: null });
  expect((await get('/')).json.detail).toContain('not built');

  mkdirSync(join(mockRoot, 'console/assets'), { recursive: true });
  writeFileSync(join(mockRoot, 'console/index.html'), 'the page');
  writeFileSync(join(mockRoot, 'console/assets/a.js'), 'the script');
  writeFileSync(join(mockRoot, 'beside.txt'), 'not for the web');
  for (const path of ['/', '/runs/r.1', '/..%2Fbeside.txt']) expect((await get(path)).text).toBe('the page');
  expect((await get('/')).headers.get('content-security-policy')).toMatch(/^default-src 'self'; style-src/);
  const script = await get('/assets/a.js');
  expect([script.text, script.headers.get('cache-control')]).toEqual([
    'the script',
    expect.stringContaining('immutable'),
  ]);
  expect((await get('/assets/gone.js')).status).toBe(404);
});

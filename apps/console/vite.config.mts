import { fileURLToPath } from 'node:url';
import { defaultClientConditions, defineConfig } from 'vite';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  root: here('.'),
  logLevel: 'warn',
  resolve: {
    conditions: ['eddy-source', ...defaultClientConditions],
    alias: [{ find: /^.*\/json-schema\/validator\.js$/, replacement: here('src/validator-without-eval.ts') }],
  },
  build: {
    outDir: here('../../dist/console'),
    emptyOutDir: true,
    // The first versions with light-dark(), which the colour tokens use.
    target: ['chrome123', 'firefox120', 'safari17.5'],
    assetsInlineLimit: 0,
    // React Flow and CodeMirror are always needed together.
    chunkSizeWarningLimit: 800,
    rolldownOptions: {
      // Libraries mark themselves "use client", which means nothing without server components.
      checks: { moduleLevelDirective: false },
      // Expressions load these only to be evaluated, and the console only checks them.
      external: /^(luxon|@noble\/hashes|@scure\/base)\b/,
    },
    license: { fileName: 'licences.md' },
  },
  server: { proxy: { '/v1': 'http://127.0.0.1:4700' } },
});

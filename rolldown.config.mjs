// Loading some 400 small files would take longer than a short run does. So after `tsc`, the command and each library
// that it needs are bundled over their own entry file. A library is entered only there, and stays outside every other
// bundle, so a process has one copy of each class, whether it came in through the command, the server or `eddyflow`.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { defineConfig } from 'rolldown';

const LIBRARIES = [
  'client',
  'engine',
  'event-store',
  'expression',
  'flow',
  'handlers',
  'history',
  'json',
  'nest',
  'runtime',
  'sdk',
];

/** Packages that every run loads, each through one library only. All others are left in node_modules. */
const INLINED = /^(commander|eventsource-parser|fastest-levenshtein|xstate|yaml|zod)(\/|$)/;

/** The sources use `require` to put a load off, so what they name there gets a file of its own. */
const lazyRequires = {
  name: 'lazy-requires',
  async resolveId(specifier, importer, { kind }) {
    if (kind !== 'require-call' || !specifier.startsWith('.') || importer.includes('node_modules')) return null;
    if (specifier.endsWith('/server/src/index.js')) return { id: '../../server/src/index.js', external: true };
    const fileName = `${basename(specifier, '.js')}.chunk.js`;
    this.emitFile({ type: 'chunk', id: (await this.resolve(specifier, importer)).id, fileName });
    return { id: `./${fileName}`, external: true };
  },
};

function licences({ moduleIds }) {
  const folders = new Set(moduleIds.flatMap((id) => /.*node_modules[\\/][^\\/]+/.exec(id) ?? []));
  const notices = [...folders].map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `/*! This file includes ${basename(folder)}:\n\n${readFileSync(join(folder, file), 'utf8')}*/`;
  });
  return notices.join('\n');
}

function bundle(folder, entry) {
  return {
    input: `${folder}/src/${entry}.ts`,
    platform: 'node',
    external: (specifier, _importer, isResolved) =>
      !isResolved && !specifier.startsWith('.') && !specifier.startsWith(folder) && !INLINED.test(specifier),
    plugins: [lazyRequires],
    output: {
      dir: `dist/${folder}/src`,
      format: 'cjs',
      strict: true,
      chunkFileNames: '[name].chunk.js',
      // Users' tests run under jest, which allows no import(). Only loading their handlers needs a real one.
      dynamicImportInCjs: folder === 'libs/handlers',
      comments: false,
      // One character beyond ASCII makes Node decode a whole file slowly, and keep it at two bytes a character.
      minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
      postFooter: licences,
    },
  };
}

/** A thread loads its program alone, so that is one file with none of the rest of its library. */
function thread(folder, entry) {
  const { output, ...options } = bundle(folder, entry);
  return { ...options, output: { ...output, entryFileNames: '[name].chunk.js' } };
}

export default defineConfig([
  bundle('apps/cli', 'main'),
  ...LIBRARIES.map((name) => bundle(`libs/${name}`, 'index')),
  thread('libs/event-store', 'sqlite/committer'),
  thread('libs/handlers', 'worker/socket-thread'),
]);

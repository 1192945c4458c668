import { dirname, join } from 'node:path';

// The package is found by its name, because the relative path differs once it is built.
const MANIFEST = require.resolve('eddyflow/package.json');

// eslint-disable-next-line @typescript-eslint/no-require-imports -- It lies outside the compiled tree.
export const VERSION = (require(MANIFEST) as { version: string }).version;

export const CONSOLE_FOLDER = join(dirname(MANIFEST), 'dist', 'console');

export const PROTO_FILE = join(dirname(MANIFEST), 'proto', 'eddy', 'v1', 'eddy.proto');

export const PROJECTING_THREAD = join(dirname(MANIFEST), 'dist/apps/server/src/core/projecting-thread.js');

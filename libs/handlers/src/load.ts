import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isJsonObject } from '#libs/json';
import { checkHandlers, HandlerError } from './declaration.js';
import type { Handler, Handlers } from './handler.js';
import { describeThrown, shorten } from './messages.js';
import { loadPython } from './python/python-handlers.js';

/** Loads the default exports of JavaScript or TypeScript modules, and Python files. No two may have a handler of one name. */
export async function loadHandlers(files: string | readonly string[]): Promise<Handlers> {
  const found = new Map<string, { handler: Handler; file: string }>();
  for (const file of [files].flat()) {
    for (const [name, handler] of Object.entries(await loadModule(file))) {
      const other = found.get(name);
      if (other && other.handler !== handler)
        throw new HandlerError(`The handler "${name}" is in both ${other.file} and ${file}. Rename one of them.`);
      found.set(name, { handler, file });
    }
  }
  return Object.fromEntries(Array.from(found, ([name, { handler }]) => [name, handler]));
}

async function loadModule(file: string): Promise<Handlers> {
  const path = locate(file);
  if (/\.py$/i.test(file)) return loadPython(file, path);
  let handlers: unknown;
  try {
    handlers = await importFile(path);
    // A file that exports nothing at all is taken for CommonJS.
    if (isJsonObject(handlers) && Reflect.ownKeys(handlers).length === 0) handlers = undefined;
    // CommonJS that was compiled from an ES module comes wrapped twice.
    while (isModule(handlers)) handlers = await handlers.default;
  } catch (cause) {
    const reason = describeThrown(cause).split('\nRequire stack:')[0]!.replace(/\s+/g, ' ').trim();
    throw new HandlerError(`Cannot load the handlers in ${file}${lineOf(cause, path)}: ${shorten(reason)}`, { cause });
  }
  if (handlers === undefined) {
    throw new HandlerError(`${file} has no default export. Write: export default { name: (params, ctx) => … }`);
  }
  checkHandlers(handlers, ` in ${file}`);
  return handlers as Handlers;
}

function locate(file: string): string {
  let reason = 'it is not a file';
  try {
    if (statSync(file).isFile()) return realpathSync(file);
  } catch (error) {
    reason = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : describeThrown(error);
  }
  throw new HandlerError(`Cannot load the handlers in ${file}: ${reason}.`);
}

/** Node's own import is faster, so it is tried first. jiti loads the rest, such as a module that imports TypeScript. */
async function importFile(path: string): Promise<unknown> {
  const loaded: unknown = path.endsWith('.mjs') && (await import(pathToFileURL(path).href).catch(() => undefined));
  return isModule(loaded) ? loaded : importWithJiti(path);
}

async function importWithJiti(path: string): Promise<unknown> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Loaded on demand, and import() fails under jest.
  const { createJiti } = require('jiti') as typeof import('jiti');
  // By default jiti may keep compiled code in the temporary folder, where other users could replace it.
  const fsCache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'eddy', 'handlers');
  const options = { interopDefault: false, fsCache };
  try {
    return await createJiti(path, options).import(path);
  } catch (error) {
    // Jest allows no import(), so there the module's own imports go through require.
    if (!String((error as NodeJS.ErrnoException | null)?.code).startsWith('ERR_VM_DYNAMIC_IMPORT')) throw error;
    return createJiti(path, options)(path);
  }
}

function isModule(value: unknown): value is { default?: unknown } {
  const marks = value as { __esModule?: unknown; [Symbol.toStringTag]?: unknown } | undefined;
  return marks?.__esModule === true || marks?.[Symbol.toStringTag] === 'Module';
}

function lineOf(error: unknown, path: string): string {
  const stack = String((error as Error | undefined)?.stack);
  const after = stack.split(`${path}:`)[1] ?? stack.split(`${pathToFileURL(path).href}:`)[1];
  const line = /^\d+/.exec(after ?? '');
  return line ? `, line ${line[0]}` : '';
}

import type { HandlerDefinition, Handlers } from '../handler.js';
import type { Workers } from '../remote/workers.js';

const children = new WeakMap<object, Workers>();
/** A file is loaded once, as a JavaScript module is. */
const loaded = new Map<string, Handlers>();

/** Gives the child process that runs a handler, if the handler is from a Python file. */
export function childOf(definition: HandlerDefinition): Workers | undefined {
  return children.get(definition);
}

export async function loadPython(file: string, path: string): Promise<Handlers> {
  if (loaded.has(path)) return loaded.get(path)!;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Loaded on demand, and import() fails under jest.
  const { PythonChild } = require('./python-child.js') as typeof import('./python-child.js');
  const child = new PythonChild(file, path);
  await child.start();
  const definitions = Array.from(child.workers.roster.declarations, ([name, declaration]) => {
    const run = (): never => {
      throw new Error(`The handler "${name}" is Python's, so only an engine can call it, and only as it was loaded.`);
    };
    const definition = { ...declaration, run };
    children.set(definition, child.workers);
    return [name, definition] as const;
  });
  loaded.set(path, Object.fromEntries(definitions));
  return loaded.get(path)!;
}

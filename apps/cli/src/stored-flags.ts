import { statSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { RunStarted } from '#libs/engine';
import { rootOf } from '#libs/runtime';
import { Refusal } from '#libs/sdk';
import type { Client } from './client.js';
import type { Options } from './options.js';

/** A run stores these flags only for the commands that are suggested later. Nothing is loaded or allowed because of them. */
export type StoredFlags = Pick<
  Options,
  'flow' | 'handlers' | 'allowEnv' | 'allowRead' | 'maxOpenIterations' | 'maxBytesHeld'
>;

/** Paths are stored in full, since the next command may be given in another folder. */
export function flagsToStore(options: Options): StoredFlags {
  const { allowEnv, maxOpenIterations, maxBytesHeld } = options;
  const flow = options.flow && resolve(options.flow);
  const [handlers, allowRead] = [options.handlers, options.allowRead].map((paths) =>
    paths?.map((path) => resolve(path)),
  );
  return { flow, handlers, allowEnv, allowRead, maxOpenIterations, maxBytesHeld };
}

/** Gives the flags that a run, or the run that it is a child of, was started with. A file that has gone is left out. */
export async function storedFlags(client: Client, id: string): Promise<StoredFlags> {
  const flags: StoredFlags = (await startOf(client, rootOf(id)))?.flags ?? {};
  const [flow, handlers] = [await flowOf(client, id), flags.handlers].map((given) => {
    const paths = [given ?? []].flat();
    const areThere = paths.length > 0 && paths.every((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    return areThere ? paths.map(shortened) : undefined;
  });
  return { ...flags, flow: flow?.[0], handlers, allowRead: flags.allowRead?.map(shortened) };
}

/** A retry that was given no flow has that of the run before it. */
async function flowOf(client: Client, id: string): Promise<string | undefined> {
  const chain = new Set([id]);
  for (const link of chain) {
    const start = await startOf(client, link);
    const { flow }: StoredFlags = start?.flags ?? {};
    if (flow !== undefined) return flow;
    if (start?.retry_of !== undefined) chain.add(start.retry_of);
  }
  return undefined;
}

async function startOf(client: Client, id: string): Promise<RunStarted | undefined> {
  try {
    for await (const event of client.events(id)) return event as RunStarted;
  } catch (error) {
    // `prune` may have taken the run.
    if (!(error instanceof Refusal)) throw error;
  }
  return undefined;
}

function shortened(path: string): string {
  return path.startsWith(process.cwd() + sep) ? relative('.', path) : path;
}

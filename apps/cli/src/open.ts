import { openStore } from '#libs/event-store';
import { createEngine, loadHandlers, type Engine, type Handlers } from '#libs/sdk';
import type { Client } from './client.js';
import type { Io } from './io.js';
import type { Options } from './options.js';
import { flagsToStore } from './stored-flags.js';

export async function handlersOf({ handlers }: Options): Promise<Handlers | undefined> {
  return handlers === undefined ? undefined : loadHandlers(handlers);
}

/** Opens the server that `--server` names, if the flag was given. */
export async function openServer(options: Options, io: Io, log: (line: string) => void): Promise<Client | undefined> {
  const { server, handlers, allowEnv, allowRead, maxOpenIterations, maxBytesHeld } = options;
  if (server === undefined) return undefined;
  if (handlers ?? allowEnv ?? allowRead ?? maxOpenIterations ?? maxBytesHeld) {
    log('The server has its own handlers, access and ceilings, so the flags for those are ignored.');
  }
  const { RemoteClient } = await import('./remote/remote-client.js');
  return new RemoteClient(server, io.env.EDDY_API_KEY);
}

/** Opens an engine in this process. The engine touches the data folder only when it is first asked about runs. */
export async function openEngine(options: Options, io: Io, log: (line: string) => void): Promise<Engine> {
  const { data, allowEnv, allowRead, maxOpenIterations, maxBytesHeld } = options;
  return createEngine({
    data,
    recover: false,
    startedBy: 'command',
    flags: flagsToStore(options),
    store: options.store === undefined ? undefined : await openStore(options.store),
    handlers: options.server === undefined ? await handlersOf(options) : undefined,
    allowEnv,
    allowRead,
    environment: io.env,
    limits: {
      ...(maxOpenIterations && { open_iterations: maxOpenIterations }),
      ...(maxBytesHeld && { bytes_held: maxBytesHeld }),
    },
    log,
    onWarning: log,
    onError: (error, runId) => log(`Run ${runId} cannot go on: ${error.message}`),
  });
}

import type { Engine } from '#libs/sdk';
import type { Client } from './client.js';
import type { Io } from './io.js';
import type { Options } from './options.js';
import type { Hints } from './print/hints.js';
import type { Output } from './print/output.js';
import { storedFlags } from './stored-flags.js';

/** A command gets all that it works with from its session. */
export interface Session {
  client: Client;
  /** Flows are checked here, wherever they run. */
  validate: Engine['validate'];
  missingHandlers: Engine['missingHandlers'];
  checkHandlers: Engine['checkHandlers'];
  options: Options;
  io: Io;
  output: Output;
  hints: Hints;
  /** The id of the run being carried on is set once that run is stored. */
  runId?: string;
}

/** Gives the exit code, or nothing for 0. */
export type Command = (session: Session, ...args: string[]) => Promise<number | void>;

/** Gives the hints for a stored run. They repeat the flags that it was started with, where this command has none. */
export async function hintsFor({ client, hints, options, missingHandlers }: Session, id: string): Promise<Hints> {
  if (options.server !== undefined) return hints;
  const stored = await storedFlags(client, id);
  if ((await missingHandlers(id)).length === 0) return hints.withDefaults(stored);
  // If this command was given a module, that module lacks a handler of the run.
  return hints.withDefaults(stored).with({ handlers: stored.handlers ?? ['MODULE'] });
}

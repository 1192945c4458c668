import type { Engine } from '#libs/sdk';
import type { Client } from './client.js';
import type { Io } from './io.js';
import type { Options } from './options.js';
import type { Hints } from './print/hints.js';
import type { Output } from './print/output.js';

/** A command gets all that it works with from its session. */
export interface Session {
  client: Client;
  /** Flows are checked here, wherever they run. */
  validate: Engine['validate'];
  missingHandlers: Engine['missingHandlers'];
  options: Options;
  io: Io;
  output: Output;
  hints: Hints;
  /** The id of the run being carried on is set once that run is stored. */
  runId?: string;
}

/** Gives the exit code, or nothing for 0. */
export type Command = (session: Session, ...args: string[]) => Promise<number | void>;

/** Gives the hints for a stored run. A run does not remember its handlers, so they ask for a module if it needs one. */
export async function hintsFor({ hints, options, missingHandlers }: Session, id: string): Promise<Hints> {
  const isMissing = options.server === undefined && (await missingHandlers(id)).length > 0;
  return isMissing ? hints.with({ handlers: 'MODULE' }) : hints;
}

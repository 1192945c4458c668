import type { Command } from '#libs/engine';
import { ConflictError } from '#libs/event-store';
import { SharedStream } from './shared-stream.js';
import { appendTo, INBOX_PREFIX } from '../streams/streams.js';
import type { Streams } from '../streams/organisation-store.js';

/** The commands for one run. Anyone may leave one, and the run's owner answers each in the run's own stream. */
export class Inbox extends SharedStream<Command> {
  readonly #commands: Command[] = [];

  constructor(store: Streams, runId: string) {
    super(store, INBOX_PREFIX + runId);
  }

  /** The commands after a revision, each with its own. */
  after(revision: number): (Command & { inbox: number })[] {
    return this.#commands.slice(revision).map((command, index) => ({ ...command, inbox: revision + index + 1 }));
  }

  protected apply(command: Command): void {
    this.#commands.push(command);
  }
}

/**
 * Leaves a command for a run, and gives its revision in the inbox. The inbox's end is learnt from a conflict, so the cost
 * does not grow with the earlier commands.
 */
export async function leaveCommand(store: Streams, runId: string, command: Command): Promise<number> {
  for (let end = 0; ;) {
    try {
      await appendTo(store, INBOX_PREFIX + runId, end, [command]);
      return end + 1;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      end = error.actual;
    }
  }
}

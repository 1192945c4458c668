import type { Command } from '#libs/engine';
import { SharedStream } from './shared-stream.js';
import { INBOX_PREFIX } from '../streams/streams.js';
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

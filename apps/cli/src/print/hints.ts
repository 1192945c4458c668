import type { Io } from '../io.js';
import type { Options } from '../options.js';
import { printable } from './text.js';

/**
 * Writes the commands that Eddy suggests, ready to paste into a POSIX shell, with the flags that the present command was
 * given. A word in capitals stands for what only the user knows.
 */
export class Hints {
  readonly #program: string;

  constructor(
    private readonly options: Options,
    private readonly env: Io['env'],
  ) {
    // In a clone of Eddy itself, `eddy` is not on the path.
    const inClone = env.npm_package_name === 'eddyflow' && /^(eddy|example)$/.test(env.npm_lifecycle_event ?? '');
    this.#program = inClone ? 'npm run eddy --' : 'eddy';
  }

  /** Gives the flow's file, or a placeholder if the file is not known. */
  get flow(): string {
    return this.options.flow ?? 'FILE';
  }

  /** Gives the hints of a command that was given these flags too. */
  with(options: Partial<Options>): Hints {
    return new Hints({ ...this.options, ...options }, this.env);
  }

  /** Does the same, but a flag that this command was given stands. */
  withDefaults(options: Partial<Options>): Hints {
    return new Hints({ ...options, ...this.options }, this.env);
  }

  /** Writes a command on the same data folder or server. */
  command(name: string, subject: string | undefined, ...flags: string[]): string {
    const server = this.#server;
    const all = [...flags, ...(server === undefined ? each('--data', this.options.data) : ['--server', server])];
    const words = subject === undefined ? all : subject.startsWith('-') ? [...all, '--', subject] : [subject, ...all];
    return [this.#program, name, ...words.map(quote)].join(' ');
  }

  /** Writes a command that calls handlers. A server has its own handlers, access and ceilings. */
  carry(name: string, id: string, ...flags: string[]): string {
    const { handlers, allowEnv, allowRead, maxOpenIterations, maxBytesHeld } = this.options;
    const local = [
      ...each('--handlers', handlers),
      ...each('--allow-env', allowEnv),
      ...each('--allow-read', allowRead),
      ...each('--max-open-iterations', maxOpenIterations?.toString()),
      ...each('--max-bytes-held', maxBytesHeld?.toString()),
    ];
    return this.command(name, id, ...flags, ...(this.#server === undefined ? local : []));
  }

  resume(id: string, ...flags: string[]): string {
    return this.carry('resume', id, ...flags);
  }

  /** A store's URL may hold a password, and a cluster's runs are carried on through its servers. */
  get #server(): string | undefined {
    return this.options.store === undefined ? this.options.server : 'URL';
  }
}

function each(flag: string, values: string | string[] = []): string[] {
  return [values].flat().flatMap((value) => [flag, value]);
}

function quote(word: string): string {
  // A control character is printed as an escape, which the shell reads back only in this kind of quotes.
  if (printable(word) !== word) return `$'${printable(word.replace(/['\\]/g, '\\$&'))}'`;
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

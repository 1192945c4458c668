import type { Io } from '../io.js';
import type { Options } from '../options.js';

/** Commands to suggest, ready to paste into a POSIX shell, with the flags that this one was given. */
export class Hints {
  readonly #program: string;

  constructor(
    private readonly options: Options,
    env: Io['env'],
  ) {
    // In a clone of Eddy itself, `eddy` is not on the path.
    const inClone = env.npm_package_name === 'eddyflow' && /^(eddy|example)$/.test(env.npm_lifecycle_event ?? '');
    this.#program = inClone ? 'npm run eddy --' : 'eddy';
  }

  /** A command on the same data folder or server. */
  command(name: string, subject: string, ...flags: string[]): string {
    const { store, data } = this.options;
    // A store's URL may hold a password, and a cluster's runs are carried on through its servers.
    const server = store === undefined ? this.options.server : 'URL';
    const all = [...flags, ...(server === undefined ? each('--data', data) : ['--server', server])];
    const words = subject.startsWith('-') ? [...all, '--', subject] : [subject, ...all];
    return [this.#program, name, ...words.map(quote)].join(' ');
  }

  /** The same, for one that calls handlers. */
  carry(name: string, id: string, ...flags: string[]): string {
    const { handlers, allowEnv, allowRead } = this.options;
    const access = [...each('--allow-env', allowEnv), ...each('--allow-read', allowRead)];
    return this.command(name, id, ...flags, ...each('--handlers', handlers), ...access);
  }

  resume(id: string, ...flags: string[]): string {
    return this.carry('resume', id, ...flags);
  }
}

function each(flag: string, values: string | string[] = []): string[] {
  return [values].flat().flatMap((value) => [flag, value]);
}

function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

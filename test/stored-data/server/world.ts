import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIXTURES, STORED_ENCRYPTION_KEY } from '../runs.js';

export const SERVER_FIXTURES = join(FIXTURES, 'server');
export const HANDLERS = join(SERVER_FIXTURES, 'handlers.mjs');
export const DAY_MS = 24 * 60 * 60 * 1000;
export const MADE_AT = Date.UTC(2020, 0, 1);

/** One call of the handler `work`. */
export interface Call {
  story: string;
  step: string;
  idempotencyKey: string;
  undoes?: string;
}

/** What lies outside a server: its clock, and a service that logs the handlers' calls and may hold or fail them. */
export class World {
  /** Each entry is a story's name, a space and a step. */
  private readonly state = { holding: [] as string[], failing: [] as string[] };
  private readonly shift: number;

  constructor(
    private readonly folder: string,
    now: number,
  ) {
    this.shift = now - Date.now();
    mkdirSync(folder);
    writeFileSync(join(folder, 'calls.jsonl'), '');
    this.set('', {});
  }

  get now() {
    return Date.now() + this.shift;
  }

  /** For a server or a command. */
  get env() {
    return {
      NODE_OPTIONS: `--require ${JSON.stringify(join(SERVER_FIXTURES, 'clock.cjs'))}`,
      EDDY_TEST_SHIFT_MS: String(this.shift),
      EDDY_TEST_WORLD: this.folder,
      EDDY_ENCRYPTION_KEY: STORED_ENCRYPTION_KEY,
    };
  }

  get calls(): Call[] {
    const lines = readFileSync(join(this.folder, 'calls.jsonl'), 'utf8').split('\n');
    return lines.slice(0, -1).map((line) => JSON.parse(line));
  }

  callsOf(story: string) {
    return this.calls.filter((call) => call.story === story);
  }

  /** Says which of a story's steps wait, and which fail, from now on. */
  set(story: string, steps: { holding?: string[]; failing?: string[] }) {
    for (const list of ['holding', 'failing'] as const) {
      const others = this.state[list].filter((entry) => !entry.startsWith(`${story} `));
      this.state[list] = [...others, ...(steps[list] ?? []).map((step) => `${story} ${step}`)];
    }
    // A handler must never read half of the file.
    writeFileSync(join(this.folder, 'next.json'), JSON.stringify(this.state));
    renameSync(join(this.folder, 'next.json'), join(this.folder, 'state.json'));
  }
}

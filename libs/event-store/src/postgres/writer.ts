import { randomUUID } from 'node:crypto';
import { setImmediate as turn } from 'node:timers/promises';
import { type Append, ConflictError } from '../event-store.js';
import type { LargeValues } from '../values/large-values.js';
import { notJson } from '../store-errors.js';
import { linksOf, type StoredValue } from '../stored-value.js';
import { escapeName } from '../stream-names.js';
import { WriteQueue } from '../write-queue.js';
import type { Database } from './database.js';

/** A commit takes no further appends past either of these, so that it ends well within its deadline. */
const APPENDS_MAX = 2000;
const CHARACTERS_MAX = 16 * 1024 * 1024;

interface Queued {
  append: Append;
  resolve: () => void;
  reject: (error: unknown) => void;
}

interface Group {
  members: Queued[];
  texts: string[];
  /** The large values that are not known to be stored, by hash. */
  values: Map<string, StoredValue>;
}

/** Has one commit in flight. The appends that arrive meanwhile share the next. */
export class Writer {
  readonly id = randomUUID();
  private readonly queue = new WriteQueue<Queued>({ gather: () => turn(), write: (queued) => this.write(queued) });

  constructor(
    private readonly database: Database,
    private readonly values: LargeValues,
  ) {}

  append(append: Append): Promise<void> {
    return new Promise((resolve, reject) => this.queue.push({ append, resolve, reject }));
  }

  drained(): Promise<void> {
    return this.queue.drained();
  }

  private async write(waiting: Queued[]): Promise<void> {
    const group = this.takeGroup(waiting);
    try {
      if (!(await this.commit(group))) waiting.unshift(...group.members);
    } catch (error) {
      // Those that are waiting fail too, or each group in turn would wait out a deadline of its own.
      for (const { reject } of [...group.members, ...waiting.splice(0)]) reject(error);
    }
  }

  private takeGroup(waiting: Queued[]): Group {
    const group: Group = { members: [], texts: [], values: new Map() };
    let characters = 0;
    let taken = 0;
    const save = (hash: string, value: StoredValue): void => {
      group.values.set(hash, value);
      characters += value.length;
    };
    while (taken < Math.min(waiting.length, APPENDS_MAX) && characters < CHARACTERS_MAX) {
      const queued = waiting[taken++]!;
      try {
        const text = this.values.encode(queued.append.stream, queued.append.events, save);
        characters += text.length;
        group.texts.push(text);
        group.members.push(queued);
      } catch (cause) {
        queued.reject(notJson(queued.append.stream, cause));
      }
    }
    waiting.splice(0, taken);
    return group;
  }

  /** Says no if the group must be encoded and sent again. */
  private async commit({ members, texts, values }: Group): Promise<boolean> {
    const needed = new Set<string>();
    const listLinks = (value: StoredValue): string | null => {
      const hashes = linksOf(value);
      for (const hash of hashes) if (!values.has(hash)) needed.add(hash);
      return hashes.length > 0 ? `{${hashes.join()}}` : null;
    };
    const appends = members.map(({ append }) => append);
    const stored = [...values.values()];
    const conflicts = await this.database.change<(string | null)[] | null>(
      `SELECT ${this.database.schema}.commit_appends($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) AS value`,
      [
        this.id,
        appends.map(({ stream }) => escapeName(stream)),
        appends.map(({ expected }) => expected),
        appends.map(({ events }) => events.length),
        appends.map(({ version }) => version),
        appends.map(({ id }) => id),
        texts,
        texts.map(listLinks),
        [...values.keys()],
        stored.map((value) => (typeof value === 'string' ? value : null)),
        stored.map((value) => (typeof value === 'string' ? null : value)),
        stored.map(listLinks),
        [...needed],
      ],
    );
    if (!conflicts) {
      // A value that was taken for stored has been swept, or was lost with an earlier commit.
      this.values.forgetSaved();
      return false;
    }
    members.forEach(({ append: { stream, expected }, resolve, reject }, index) => {
      if (conflicts[index] === null) resolve();
      else reject(new ConflictError(stream, expected, Number(conflicts[index])));
    });
    return true;
  }
}

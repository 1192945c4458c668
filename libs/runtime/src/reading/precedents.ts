import { Precedents, type Redo, type RunStarted, type RunState } from '#libs/engine';
import { Refusal } from '../refusal.js';

interface Reader {
  startOf(id: string): Promise<RunStarted | undefined>;
  begin(id: string): Promise<RunState>;
  fold(state: RunState): Promise<RunState>;
}

/** What a run can take from the ones that it redoes. Refuses if one of those is gone, or `from` names no execution. */
export async function precedentsOf(reader: Reader, redo: Redo): Promise<Precedents> {
  const line: Redo[] = [];
  for (let next = redo; next.retry_of !== undefined;) {
    line.unshift(next);
    const start = await reader.startOf(next.retry_of);
    if (!start) throw missingSource(next.retry_of);
    next = start;
  }
  const precedents = new Precedents(line);
  for (const { retry_of, from, from_run = retry_of } of line) {
    const state = await reader.begin(retry_of!);
    if (!(await precedents.read(state, () => reader.fold(state))))
      throw Refusal.of('usage', `Run ${from_run} has no execution with the key ${from}.`);
  }
  return precedents;
}

/**
 * The keys of the events and approvals, in children too, that a retry will wait for again. It also checks `from` and `keep`
 * where they reach into children, so that a bad one makes no run.
 */
export async function waitsAgain(reader: Reader, precedents: Precedents, above = ''): Promise<string[]> {
  const [unknown] = precedents.unknownKeeps;
  if (unknown !== undefined)
    throw Refusal.of(
      'usage',
      `There is no received event or granted approval with the key ${above}${unknown} to keep.`,
    );
  const keys = precedents.withdrawn.map((key) => above + key);
  for (const { key, redo } of precedents.children)
    keys.push(...(await waitsAgain(reader, await precedentsOf(reader, redo), `${above}${key}/`)));
  return keys;
}

function missingSource(id: string): Refusal {
  return Refusal.of('pruned', `Run ${id} is gone, so a retry that goes back to it cannot know what is done already.`);
}

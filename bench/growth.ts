import { atMost, figure, medians, timed, type Row } from './measure.js';

/** Ten times the size may take this many times as long. */
const GROWTH_MAX = 15;

/** Something that users do `n` times, or to a thing of size `n`. It sets that up, and gives the work to time. */
export interface Use<On> {
  name: string;
  size: number;
  prepare(on: On, n: number): Promise<() => unknown> | (() => unknown);
}

/** How many times as long something takes at ten times the size. */
export async function growthRow(
  what: string,
  size: number,
  time: (n: number) => Promise<number>,
  rounds?: number,
): Promise<Row> {
  const { small, large } = await medians({ small: () => time(size), large: () => time(10 * size) }, rounds);
  return atMost(`${what}, ${figure(10 * size)} in ${figure(large, ' ms')}`, large / small, GROWTH_MAX);
}

/** `within` gives each measurement a new server or folder. That takes long, so only one is kept at each size. */
export async function* grown<On>(
  way: string,
  uses: Use<On>[],
  within: (work: (on: On) => Promise<number>) => Promise<number>,
): AsyncGenerator<Row> {
  for (const use of uses) {
    const time = (n: number): Promise<number> => within(async (on) => timed(await use.prepare(on, n)));
    yield await growthRow(`${way}: ${use.name}`, use.size, time, 1);
  }
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Row {
  measurement: string;
  figure: string;
  /** For a figure with a target: what is wanted, and whether it holds. */
  target?: [text: string, holds: boolean];
}

export type Suite = () => AsyncGenerator<Row>;

/** In milliseconds. */
export async function timed(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/**
 * The median time of each piece of work. They take turns, so that a noisy moment falls on all alike, after one round
 * that only warms up.
 */
export async function medians<Name extends string>(
  works: Record<Name, () => Promise<number>>,
  rounds = 3,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => Promise<number>>(works).map(([name, work]) => ({
    name,
    work,
    times: [] as number[],
  }));
  for (let round = 0; round <= rounds; round++) for (const { work, times } of entries) times.push(await work());
  const median = (times: number[]): number => times.slice(1).sort((a, b) => a - b)[rounds >> 1]!;
  return Object.fromEntries(entries.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}

/** The folder is under `TMPDIR`, which must be on a real disk. */
export async function inFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'eddy-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function figure(value: number, unit = ''): string {
  return `${value.toLocaleString('en', { maximumSignificantDigits: 3 })}${unit}`;
}

export function atLeast(measurement: string, value: number, least: number, unit = '×'): Row {
  return { measurement, figure: figure(value, unit), target: [`≥ ${least}${unit}`, value >= least] };
}

export function atMost(measurement: string, value: number, most: number, unit = '×'): Row {
  return { measurement, figure: figure(value, unit), target: [`≤ ${most}${unit}`, value <= most] };
}

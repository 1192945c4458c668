import { isDownloadable } from '#libs/client';
import type { Json } from '#libs/json';
import { binaryName } from '../ui/binary-name.js';

const BRIEF_LENGTH = 80;

export function numeral(value: number): string {
  return value.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const [size, unit] = ms < 90_000 ? [1000, 's'] : ms < 5_400_000 ? [60_000, 'min'] : [3_600_000, 'h'];
  return `${numeral(Math.round((ms / size) * 10) / 10)} ${unit}`;
}

/** Gives an empty text for something that has not ended. */
export function durationOf({ started_at, ended_at }: { started_at: string; ended_at: string | null }): string {
  return ended_at === null ? '' : duration(Date.parse(ended_at) - Date.parse(started_at));
}

/** Writes a value on one short line. */
export function brief(value: Json | undefined, length = BRIEF_LENGTH): string {
  const text = JSON.stringify(value, (_, item: Json) => (isDownloadable(item) ? binaryName(item) : item)) ?? 'nothing';
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** People count iterations from 1, where `loop.index` counts from 0. */
export function iterationName(index: number): string {
  return `iteration ${numeral(index + 1)}`;
}

export function pathName(path: number[]): string {
  return path.map((index) => numeral(index + 1)).join(' › ');
}

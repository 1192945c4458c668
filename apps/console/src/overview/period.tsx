import type { ReactNode } from 'react';
import { setQuery, useSearchParams } from '../shell/router.js';
import { Segments } from '../ui/button.js';

const HOUR_MS = 3_600_000;
const PERIODS = [
  { value: '24h', text: '24 hours', count: 24, unit: 'hour' },
  { value: '7d', text: '7 days', count: 7, unit: 'day' },
  { value: '30d', text: '30 days', count: 30, unit: 'day' },
] as const;

export type Period = (typeof PERIODS)[number];

/** The times are in ISO 8601, and `until` is not included. */
export interface Stretch {
  since: string;
  until: string;
}

/** Gives the period that the address names, and the buttons that change it. */
export function usePeriod(): [period: Period, buttons: ReactNode] {
  const named = useSearchParams().get('period');
  const period = PERIODS.find(({ value }) => value === named) ?? PERIODS[0];
  const choose = (value: string): void => setQuery({ period: value });
  return [period, <Segments label="Period" options={PERIODS} value={period.value} onChange={choose} />];
}

/** Gives a period's hours, or its days in the browser's time zone, up to the present one. The server counts by whole hours of UTC. */
export function stretchesOf({ count, unit }: Period, now = Date.now()): Stretch[] {
  function startOf(back: number): string {
    const midnight = new Date(now);
    midnight.setHours(-24 * back, 0, 0, 0);
    const start = unit === 'hour' ? now - back * HOUR_MS : midnight.getTime();
    return new Date(Math.floor(start / HOUR_MS) * HOUR_MS).toISOString();
  }
  return Array.from({ length: count }, (_, index) => count - 1 - index).map((back) => ({
    since: startOf(back),
    until: startOf(back - 1),
  }));
}

export function spanOf(stretches: Stretch[]): Stretch {
  return { since: stretches[0]!.since, until: stretches.at(-1)!.until };
}

import { z } from 'zod';

const ISO_TIME = /^\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:?\d\d)?)?)?)?$/;

export const instant = z
  .string()
  .refine(isInstant, 'must be a time such as 2030-01-31T09:00:00Z')
  .meta({ format: 'date-time' });

/** `Date.parse` alone would take 30 February, and much that is not ISO 8601. */
function isInstant(given: string): boolean {
  const day = given.slice(0, 10);
  return ISO_TIME.test(given) && !Number.isNaN(instantOf(given)) && new Date(day).toISOString().startsWith(day);
}

/** A time without a zone is in UTC, as a date alone is, wherever the server stands. */
export function instantOf(given: string | undefined): number | undefined {
  return given === undefined ? undefined : Date.parse(/[T ][\d:.]+$/.test(given) ? `${given}Z` : given);
}

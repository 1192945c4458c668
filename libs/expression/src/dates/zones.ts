import { Fault } from '../error.js';
import { show } from '../runtime/conversions.js';
import { spend } from '../runtime/evaluation.js';
import { DAY_MS, MINUTE_MS } from '../runtime/instants.js';
import { luxon } from '../runtime/libraries.js';

export const UTC = 'UTC';

const LOOKUP_COST = 40;
/** Each of these locales knows the abbreviations of the zones near it. */
const LOCALES = ['en-US', 'en-GB', 'en-AU', 'en-IN', 'en-ZA', 'en-CA', 'ja-JP'];

/** Holds the names in lower case, so that there can be no more of them than zones. */
const known = new Set(['utc']);
const namers = new Map<string, Intl.DateTimeFormat>();

/** JavaScript also takes `IST` or `BST` for a zone, and seldom for the one that was meant. */
export function checkZone(zone: string): string {
  const name = zone.toLowerCase();
  if (!known.has(name)) {
    if (!/^(?:gmt|[a-z]+\/.+)$/.test(name) || !isZone(name))
      throw new Fault(`${show(zone)} is not a time zone; give an IANA name, such as 'Europe/Zurich' or 'UTC'`);
    known.add(name);
  }
  return name === 'utc' ? UTC : name;
}

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en-US', { timeZone }));
  } catch {
    return false;
  }
}

/** Gives the milliseconds by which the zone's clocks are ahead of UTC at an instant. */
export function offsetAt(zone: string, instant: number): number {
  if (zone === UTC) return 0;
  spend(LOOKUP_COST);
  return Math.round(luxon().IANAZone.create(zone).offset(instant) * MINUTE_MS);
}

/**
 * Finds when the zone's clocks show a time. A time that they show twice or skip is read with the offset from before the
 * change, as Python reads it. Luxon's own choice depends on today's date.
 */
export function instantIn(zone: string, wall: number): number {
  const [before, after] = [offsetAt(zone, wall - DAY_MS), offsetAt(zone, wall + DAY_MS)];
  const fits = (offset: number): boolean => offsetAt(zone, wall - offset) === offset;
  return wall - (before === after || fits(before) || !fits(after) ? before : after);
}

/** Gives a name such as `CEST`, if the zone has a well-known one. */
export function abbreviationAt(zone: string, instant: number): string | undefined {
  if (zone === UTC) return UTC;
  for (const locale of LOCALES) {
    spend(LOOKUP_COST);
    const key = `${locale} ${zone}`;
    if (!namers.has(key)) namers.set(key, new Intl.DateTimeFormat(locale, { timeZone: zone, timeZoneName: 'short' }));
    const name = namers
      .get(key)!
      .formatToParts(instant)
      .find(({ type }) => type === 'timeZoneName')!.value;
    if (/^[A-Z]+$/.test(name)) return name;
  }
  return undefined;
}

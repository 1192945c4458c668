import type { DateTime } from 'luxon';
import type { Json } from '#libs/json';
import { strftime } from '../dates/strftime.js';
import { strptime } from '../dates/strptime.js';
import { checkZone, instantIn, offsetAt, UTC } from '../dates/zones.js';
import { Fault } from '../error.js';
import { asInteger, asNumber, asString, show, showUnknown } from '../runtime/conversions.js';
import { spend, spendOnText } from '../runtime/evaluation.js';
import { DAY_MS, MINUTE_MS, readIso, type Reading } from '../runtime/instants.js';
import { luxon } from '../runtime/libraries.js';
import { countedText } from '../runtime/text.js';
import { type Builtin, onJson } from './builtin.js';

const HOUR_MS = 60 * MINUTE_MS;
const UNITS = new Map([
  ['milliseconds', 1],
  ['seconds', 1000],
  ['minutes', MINUTE_MS],
  ['hours', HOUR_MS],
  ['days', DAY_MS],
  ['weeks', 7 * DAY_MS],
]);
const [FIRST, LAST] = [Date.parse('0001-01-01T00:00:00Z'), Date.parse('9999-12-31T23:59:59.999Z')];
const CALL_COST = 10;
const CALENDAR_COST = 40;

const zoneOf = (zone: Json): string => checkZone(asString(zone));

function readingOf(time: Json): Reading {
  spend(CALL_COST);
  if (typeof time === 'string') spendOnText(time.length);
  const reading = typeof time === 'string' ? readIso(time) : undefined;
  if (reading) return reading;
  const hint = typeof time === 'number' ? "date_parse('%s') reads seconds since 1970" : 'date_parse reads other forms';
  throw new Fault(`expected a time that exists, such as '2027-03-01T09:00:00Z', not ${show(time)}; ${hint}`);
}

/** A time with no offset is a time on the zone's clocks. */
function instantOf({ wall, offset }: Reading, zone: string): number {
  return offset === undefined ? instantIn(zone, wall) : wall - offset;
}

function inRange(time: number): number {
  if (time >= FIRST && time <= LAST) return time;
  throw new Fault('the result is outside the years 1 to 9999');
}

const textOf = (instant: number): string => countedText(new Date(inRange(instant)).toISOString());

function calendarOf(wall: number): DateTime {
  spend(CALENDAR_COST);
  return luxon().DateTime.fromMillis(wall, { zone: 'utc', locale: 'en-US' });
}

/** Years, months and days move the date and keep the time of day. Hours, minutes and seconds are time that passes. */
function add(
  time: Json,
  years: Json = 0,
  months: Json = 0,
  days: Json = 0,
  hours: Json = 0,
  minutes: Json = 0,
  seconds: Json = 0,
  zoneName: Json = UTC,
): Json {
  const zone = zoneOf(zoneName);
  const reading = readingOf(time);
  const [allMonths, allDays] = [asInteger(years) * 12 + asInteger(months), asInteger(days)];
  let instant = instantOf(reading, zone);
  if (allMonths !== 0 || allDays !== 0) {
    let wall = reading.offset === undefined ? reading.wall : instant + offsetAt(zone, instant);
    if (allMonths !== 0) wall = calendarOf(wall).plus({ months: allMonths }).toMillis();
    instant = instantIn(zone, inRange(wall + allDays * DAY_MS));
  }
  return textOf(
    instant + Math.round(asNumber(hours) * HOUR_MS + asNumber(minutes) * MINUTE_MS + asNumber(seconds) * 1000),
  );
}

function diff(time: Json, other: Json, unitName: Json = 'seconds'): Json {
  const [end, start] = [instantOf(readingOf(time), UTC), instantOf(readingOf(other), UTC)];
  const unit = asString(unitName);
  if (unit === 'months' || unit === 'years') return calendarOf(end).diff(calendarOf(start), unit).get(unit) + 0;
  if (!UNITS.has(unit)) throw new Fault(`unknown unit ${showUnknown(unit, [...UNITS.keys(), 'months', 'years'])}`);
  return (end - start) / UNITS.get(unit)!;
}

function format(time: Json, codes: Json, zoneName: Json = UTC): Json {
  const zone = zoneOf(zoneName);
  spend(CALENDAR_COST);
  return strftime(instantOf(readingOf(time), zone), asString(codes), zone);
}

function parse(text: Json, codes: Json = null, zoneName: Json = UTC): Json {
  const given = typeof text === 'number' ? String(text) : asString(text);
  return textOf(instantOf(codes === null ? readingOf(text) : strptime(given, asString(codes)), zoneOf(zoneName)));
}

export const DATE_FILTERS: Record<string, Builtin> = {
  date_add: onJson('years? months? days? hours? minutes? seconds? zone?', add),
  date_diff: onJson('other unit?', diff),
  date_format: onJson('format zone?', format),
  date_parse: onJson('format? zone?', parse),
};

import fc from 'fast-check';
import { compileExpression } from '#libs/expression';
import { evaluate, failure } from './support.js';

// The answers round changes of daylight saving are those of Python's zoneinfo.
test.each([
  ["'2027-03-27T11:00:00Z' | date_add(days=1, zone='Europe/Zurich')", '2027-03-28T10:00:00.000Z'],
  ["'2027-03-27T11:00:00Z' | date_add(hours=24, zone='Europe/Zurich')", '2027-03-28T11:00:00.000Z'],
  ["'2027-03-27 02:30' | date_add(days=1, zone='Europe/Zurich')", '2027-03-28T01:30:00.000Z'],
  ["'2027-11-01T01:30:00Z' | date_add(days=-1, zone='Europe/Zurich')", '2027-10-31T00:30:00.000Z'],
  ["'2027-10-31T01:30:00Z' | date_add(minutes=1, zone='Europe/Zurich')", '2027-10-31T01:31:00.000Z'],
  ["'2011-12-29 12:00' | date_add(days=1, zone='Pacific/Apia')", '2011-12-30T22:00:00.000Z'],
  ["'2027-04-04 01:45' | date_parse(zone='Australia/Lord_Howe')", '2027-04-03T14:45:00.000Z'],
  ["'2027-01-31' | date_add(months=1)", '2027-02-28T00:00:00.000Z'],
  ["'2028-02-29' | date_add(years=1, days=1, seconds=1.5)", '2029-03-01T00:00:01.500Z'],
  ["'2027-01-02T06:00:00+01:00' | date_diff('2027-01-01', 'hours')", 29],
  ["'2027-01-01' | date_diff('2027-01-01T00:00:01.5Z')", -1.5],
  ["'2027-03-15' | date_diff('2026-12-15', unit='months')", 3],
  ["'2027-03-01' | date_format('%F %R %:z', 'America/New_York')", '2027-03-01 00:00 -05:00'],
  [
    "'2027-07-04T23:05:09.12Z' | date_format('%c|%-d %B|%r|%f|%Z', 'Europe/Zurich')",
    'Mon Jul  5 01:05:09 2027|5 July|01:05:09 AM|120000|CEST',
  ],
  ["'2027-01-03' | date_format('%G-W%V-%u %U %W %w %j %s %Z %%')", '2026-W53-7 01 00 0 003 1798934400 UTC %'],
  ["'2027-01-03' | date_format('%Z', 'Asia/Kathmandu')", '+0545'],
  ["'04/03/2027 17:05' | date_parse('%d/%m/%Y %H:%M', zone='America/New_York')", '2027-03-04T22:05:00.000Z'],
  ["'Thu, 4 MAR 2027  17:05:00 GMT' | date_parse('%a, %d %b %Y %T %Z', 'Asia/Tokyo')", '2027-03-04T17:05:00.000Z'],
  ["'12:30 am 3/4/27' | date_parse('%I:%M %p %D')", '2027-03-04T00:30:00.000Z'],
  ["1798934400 | date_parse('%s', 'Asia/Tokyo')", '2027-01-03T00:00:00.000Z'],
])('%s gives %j', (source, value) => {
  expect(evaluate(source)).toBe(value);
});

test.each([
  ["'30.02.2027' | date_parse('%d.%m.%Y')", 'does not exist'],
  ["'2027 366' | date_parse('%Y %j')", 'does not exist'],
  ["'Fri 2027-03-04' | date_parse('%a %F')", 'does not exist'],
  ["'2027-03-04 x' | date_parse('%F')", 'is not a time in the format'],
  ["'5:00' | date_parse('%I:%M')", '%I and %p go together'],
  ["'1 2' | date_parse('%d %d')", 'gives the day twice'],
  ["'2027-02-30' | date_add(days=1)", 'expected a time that exists'],
  ["1798934400 | date_format('%F')", "date_parse('%s')"],
  ["'2027-01-01' | date_add(days=0.5)", 'whole number'],
  ["'2027-01-01' | date_add(years=1e9)", 'outside the years'],
  ["'2027-01-01' | date_diff('2027-01-01', 'hour')", "did you mean 'hours'"],
])('%s fails', (source, message) => {
  expect(failure(() => evaluate(source)).message).toContain(message);
});

test.each([
  ["t | date_add(days=1, zone='Europe/Zurick')", 'is not a time zone'],
  ["t | date_format('%F', 'IST')", 'is not a time zone'],
  ["t | date_format('%Q')", "unknown code '%Q'"],
  ["ts | map('date_parse', 'yyyy-MM-dd')", 'has no codes'],
])('%s is refused before it is evaluated', (source, message) => {
  expect(() => compileExpression(source)).toThrow(message);
});

test('a formatted time is parsed back, in any zone', () => {
  const time = fc.date({ min: new Date('1980'), max: new Date('2100'), noInvalidDate: true });
  const zone = fc.constantFrom('UTC', 'America/St_Johns', 'Europe/Dublin', 'Pacific/Chatham');
  const property = fc.property(time, zone, (date, z) => {
    const t = date.toISOString();
    expect(evaluate('t | date_format(f, z) | date_parse(f)', { t, z, f: '%A %e %B %Y %I%p %M:%S.%f%z' })).toBe(t);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

import fc from 'fast-check';
import { Schedule } from '#libs/flow';

const STEP = 5 * 60_000;
const STEPS = 24 * 12;

/** Each is within a few hours of a change of the zone's offset. */
const CHANGES = [
  ['Europe/Zurich', '2027-03-28T01:00'],
  ['Europe/Zurich', '2027-10-31T01:00'],
  ['America/New_York', '2027-11-07T06:00'],
  ['America/St_Johns', '2027-11-07T04:30'],
  ['America/Santiago', '2027-04-04T03:00'],
  ['America/Havana', '2027-11-07T05:00'],
  ['Antarctica/Troll', '2027-10-31T01:00'],
  ['Australia/Lord_Howe', '2027-04-03T15:00'],
  ['Australia/Lord_Howe', '2027-10-02T15:30'],
  ['Pacific/Chatham', '2027-04-03T14:00'],
] as const;

interface Field {
  text: string;
  has: (value: number) => boolean;
}

const any = fc.constant<Field>({ text: '*', has: () => true });
const every = (...steps: number[]) =>
  fc.constantFrom(...steps).map((step): Field => ({ text: `*/${step}`, has: (value) => value % step === 0 }));
const listOf = (...values: number[]) =>
  fc
    .subarray(values, { minLength: 1 })
    .map((some): Field => ({ text: some.join(), has: (value) => some.includes(value) }));

it.each(CHANGES)('ticks in %s around %s as someone who watches the wall clock would', (timeZone, change) => {
  const format = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const instants = Array.from({ length: 2 * STEPS }, (_, n) => Date.parse(`${change}Z`) + (n - STEPS) * STEP);
  const walls = instants.map((instant) => Date.parse(`${format.format(instant).replace(' ', 'T')}Z`));
  expect(walls.at(-1)! - walls[0]!).not.toBe(instants.at(-1)! - instants[0]!);

  const property = fc.property(
    fc.oneof(every(10, 15, 30), listOf(0, 15, 30, 45, 55)),
    fc.oneof(any, every(1, 2, 3), listOf(0, 1, 2, 3, 23)),
    fc.oneof(any, listOf(0, 1, 6)),
    fc.integer({ min: -40 * STEP, max: 40 * STEP }),
    (minute, hour, weekday, shift) => {
      const matches = (wall: number) => {
        const date = new Date(wall);
        return minute.has(date.getUTCMinutes()) && hour.has(date.getUTCHours()) && weekday.has(date.getUTCDay());
      };
      let shown = walls[0]!;
      const expected = instants.filter((_, n) => {
        let fires = n > 0 && hour.text.includes('*') && matches(walls[n]!);
        while (shown < walls[n]!) fires = matches((shown += STEP)) || fires;
        return fires;
      });

      const schedule = new Schedule(`${minute.text} ${hour.text} * * ${weekday.text}`, timeZone);
      const ticks = [];
      for (let at = instants[0]!; (at = schedule.after(at)!) <= instants.at(-1)!;) ticks.push(at);
      expect(ticks).toEqual(expected);
      const from = instants[STEPS]! + shift;
      const next = expected.find((tick) => tick > from);
      if (next !== undefined) expect(schedule.after(from)).toBe(next);
    },
  );
  fc.assert(property, { seed: 13, numRuns: 20 });
});

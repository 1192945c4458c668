import { SystemClock } from '../src/clock.js';

const DAY = 86_400_000;

function machine() {
  const off = { wall: 0, uptime: 0 };
  const clock = new SystemClock(
    {
      wall: () => performance.now() + off.wall,
      steady: () => performance.now(),
      uptime: () => performance.now() + off.uptime,
    },
    120,
  );
  const said: string[] = [];
  clock.watch((message) => said.push(message));
  return { off, clock, said };
}

it('doubts a jump ahead until the clock returns', async () => {
  const { off, clock, said } = machine();
  off.wall = DAY;
  const doubt = clock.doubt();
  off.wall = 0;
  await doubt;
  expect(clock.doubt()).toBeUndefined();
  expect(said).toEqual([expect.stringContaining('jumped ahead by 86400 s'), expect.stringContaining('has returned')]);
});

it('believes a jump that lasts, and tells of the way back', async () => {
  const { off, clock, said } = machine();
  off.wall = DAY;
  await clock.doubt();
  expect([clock.doubt(), said[1]]).toEqual([undefined, expect.stringContaining('stayed ahead')]);
  off.wall = 0;
  expect([clock.doubt(), said[2]]).toEqual([undefined, expect.stringContaining('went back by 86400 s')]);
});

it.each([
  ['a small step', { wall: 30_000 }],
  ['a suspended machine', { wall: DAY, uptime: DAY }],
])('takes %s in silence', (_, change) => {
  const { off, clock, said } = machine();
  Object.assign(off, change);
  expect([clock.doubt(), clock.doubt(), said]).toEqual([undefined, undefined, []]);
});

it('does not doubt the return of a clock that was behind', () => {
  const { off, clock } = machine();
  off.wall = -DAY;
  void clock.doubt();
  off.wall = 0;
  expect(clock.doubt()).toBeUndefined();
});

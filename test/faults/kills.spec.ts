import { Dice } from '../simulation/dice.js';
import { Tally } from './tally.js';

const KILLS = Number(process.env.EDDY_TEST_KILLS ?? 12);
const ITEMS = 200;

it(`loses and doubles nothing over ${KILLS} SIGKILLs`, async () => {
  const dice = new Dice(1);
  let kills = 0;
  let reruns = 0;
  /** How long a process last took to reach its first call. */
  let startMs = 200;

  // Each run has a new folder, so that kills also fall while the store is being made.
  while (kills < KILLS) {
    const tally = new Tally(ITEMS);
    for (let life = 1; ; life++) {
      // A step that is in flight at five kills fails by design, so every third process gets well past those it found.
      const calls = life % 3 === 0 ? 30 + dice.below(30) : dice.pick(0, 1, 1 + dice.below(30));
      const began = performance.now();
      let timer: NodeJS.Timeout | undefined;
      const { kill, ended } = tally.run('r', {
        onCall(made) {
          if (made === 1) startMs = performance.now() - began;
          if (made === calls && kills < KILLS) timer = setTimeout(kill, dice.below(10));
        },
      });
      if (calls === 0 && kills < KILLS) timer = setTimeout(kill, startMs * (0.6 + 0.4 * dice.draw()));
      const reply = await ended;
      clearTimeout(timer);
      await tally.audit();
      if (reply.signal !== 'SIGKILL') {
        await tally.expectWhole('r', reply);
        break;
      }
      kills += 1;
    }
    reruns += [...tally.calls.values()].filter((calls) => calls > 1).length;
  }
  expect(reruns).toBeGreaterThan(0);
}, 900_000);

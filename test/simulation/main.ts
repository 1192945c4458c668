import { parseArgs } from 'node:util';
import { describeFailure, simulate } from './simulate.js';

const PROGRESS_SEEDS = 1000;

async function main() {
  const { values } = parseArgs({
    options: {
      seeds: { type: 'string', default: '1000' },
      from: { type: 'string', default: '1' },
      trace: { type: 'boolean' },
    },
  });
  const [seeds, from] = [Number(values.seeds), Number(values.from)];
  if (!(Number.isInteger(seeds) && seeds > 0 && Number.isInteger(from)))
    throw new Error('--seeds and --from take whole numbers, and --seeds at least 1.');

  let seed = from;
  let failed = 0;
  process.on('uncaughtExceptionMonitor', (error) => console.log(describeFailure(seed, [error.message])));
  for (let done = 1; done <= seeds; done++, seed++) {
    const { world, violations } = await simulate(seed);
    if (values.trace) {
      const { bundle, model, ...chosen } = world.scenario;
      const entries = [...world.appends, ...world.calls, ...world.answers].sort((a, b) => a.tick - b.tick);
      for (const entry of [chosen, ...entries]) console.log(JSON.stringify(entry));
    }
    if (violations.length > 0) {
      failed += 1;
      console.log(describeFailure(seed, violations));
    }
    if (done % PROGRESS_SEEDS === 0 || done === seeds) console.log(`Seeds ${from} to ${seed}: ${failed} failed.`);
  }
  process.exitCode = Number(failed > 0);
}

void main();

// Runs the agent, prints its tokens as they come, and asks at the terminal before each risky tool.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createEngine, loadHandlers } from 'eddyflow';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const terminal = createInterface({ input: process.stdin });
const answers = terminal[Symbol.asyncIterator]();

const engine = createEngine({
  memory: true,
  handlers: await loadHandlers([here('handlers.mjs'), here('tools.py')]),
  onProgress: ({ index, data }) => process.stdout.write((index === 0 ? '\n' : '') + data.token),
});

const [budget] = process.argv.slice(2);
let run = await engine.run(here('flow.yaml'), { inputs: budget ? { budget: Number(budget) } : {} });
while (run.status === 'waiting') {
  const [{ key, prompt }] = run.waiting;
  process.stdout.write(`\n${prompt} [y/N] `);
  const { value = '' } = await answers.next();
  run = await (/^y/i.test(value) ? engine.approve(run.id, key) : engine.reject(run.id, key));
}
console.log(`\nThe run has ${run.status} after ${run.usage.credits} credits.`, run.error?.message ?? '');
terminal.close();
await engine.close();

import { execFileSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { atMost, figure, inFolder, medians, timed, type Row } from './measure.js';
import { COMMAND } from './served.js';

const ROUNDS = 21;

function threeSteps(handler: string): string {
  return `
nodes:
  - { id: start, type: start }
  - { id: a, type: step, handler: ${handler}, params: { n: 1 } }
  - { id: b, type: step, handler: ${handler}, params: { n: '{{ a.n + 1 }}' } }
  - { id: c, type: step, handler: ${handler}, params: { n: '{{ b.n + 1 }}' } }
edges: [start -> a, a -> b, b -> c]
outputs: { n: c.n }
`;
}

export async function* startUp(): AsyncGenerator<Row> {
  const ms = await inFolder((cwd) => {
    writeFileSync(join(cwd, 'built-in.yaml'), threeSteps('echo'));
    writeFileSync(join(cwd, 'own.yaml'), threeSteps('double'));
    writeFileSync(join(cwd, 'handlers.mjs'), 'export default { double: ({ n }) => ({ n: 2 * n }) };');
    const node = (...args: string[]): Promise<number> => timed(() => execFileSync(process.execPath, args, { cwd }));
    const run = (...args: string[]): Promise<number> =>
      node(COMMAND, 'run', ...args, '--json', '--data', join(mkdtempSync(join(cwd, 'run-')), 'data'));
    const works = {
      bare: () => node('-e', '0'),
      builtIn: () => run('built-in.yaml'),
      own: () => run('own.yaml', '--handlers', 'handlers.mjs'),
    };
    return medians(works, ROUNDS);
  });
  yield { measurement: 'node -e 0', figure: figure(ms.bare, ' ms') };
  yield { measurement: 'eddy run, three steps, in a new data folder', figure: figure(ms.builtIn, ' ms') };
  yield atMost('  against node -e 0', ms.builtIn / ms.bare, 4);
  yield { measurement: 'the same with a JavaScript handlers module', figure: figure(ms.own, ' ms') };
  yield atMost('  against node -e 0', ms.own / ms.bare, 4);
}

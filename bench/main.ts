import { cpus } from 'node:os';
import { calls } from './calls.js';
import { cluster } from './cluster.js';
import { clusterWidth } from './cluster-width.js';
import { commands } from './commands.js';
import { editor } from './console.js';
import { consoleHome } from './console-home.js';
import { consoleRuns } from './console-runs.js';
import { consoleWidth } from './console-width.js';
import { disk } from './disk.js';
import { finding } from './finding.js';
import { language } from './language.js';
import { limits } from './limits.js';
import { loops } from './loops.js';
import type { Suite } from './measure.js';
import { memory } from './memory.js';
import { records } from './records.js';
import { redo } from './redo.js';
import { scale } from './scale.js';
import { service } from './service.js';
import { soak } from './soak.js';
import { startUp } from './start-up.js';
import { starts } from './starts.js';
import { width } from './width.js';

const USUAL: Record<string, Suite> = { loops, language, limits, redo, scale, service, 'start-up': startUp };
/** These take minutes each, or need Java and PostgreSQL, or Chromium, so they run only by name. */
const SUITES: Record<string, Suite> = {
  ...USUAL,
  width,
  starts,
  calls,
  commands,
  records,
  disk,
  finding,
  memory,
  soak,
  cluster,
  'cluster-width': clusterWidth,
  console: editor,
  'console-home': consoleHome,
  'console-runs': consoleRuns,
  'console-width': consoleWidth,
};

async function main(names: string[]): Promise<void> {
  const unknown = names.find((name) => !Object.hasOwn(SUITES, name));
  if (unknown) throw new Error(`There is no suite ${unknown}. Choose from ${Object.keys(SUITES).join(', ')}.`);
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
  for (const name of names.length > 0 ? names : Object.keys(USUAL)) {
    console.log(`\n${name}`);
    for await (const { measurement, figure, target } of SUITES[name]!()) {
      const verdict = target ? `  ${target[1] ? 'meets ' : 'MISSES'} ${target[0]}` : '';
      console.log(`  ${measurement.padEnd(72)}${figure.padStart(12)}${verdict}`);
      if (target?.[1] === false) process.exitCode = 1;
    }
  }
}

void main(process.argv.slice(2));

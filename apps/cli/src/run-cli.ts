import { EXIT_REFUSED } from './exit-codes.js';
import type { Io } from './io.js';
import { Output } from './print/output.js';
import { parseArguments } from './program.js';

/** Carries out one command line, and gives its exit code once everything is written. */
export async function runCli(argv: string[], io: Io): Promise<number> {
  const end = argv.indexOf('--');
  const output = new Output(io, (end < 0 ? argv : argv.slice(0, end)).includes('--json'));
  const code = await dispatch(argv, io, output);
  return (await output.finish()) ? code : EXIT_REFUSED;
}

async function dispatch(argv: string[], io: Io, output: Output): Promise<number> {
  const parsed = parseArguments(argv, io.stdout.columns);
  if ('help' in parsed) {
    await output.result(parsed, () => parsed.help.trimEnd().split('\n'));
    return 0;
  }
  if ('version' in parsed) {
    await output.result(parsed, () => [parsed.version]);
    return 0;
  }
  if ('misuse' in parsed) return output.refuse('usage', parsed.misuse);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Help needs no engine, and import() starts slowly.
  const { perform } = require('./perform.js') as typeof import('./perform.js');
  return perform(parsed, io, output);
}

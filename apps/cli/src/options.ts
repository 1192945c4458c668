import { InvalidArgumentError, Option } from 'commander';
import type { RunStatus } from '#libs/sdk';
import { EXIT_BY_STATUS } from './exit-codes.js';

/** What the flags of all commands come to. */
export interface Options {
  data?: string;
  handlers?: string;
  allowEnv?: string[];
  allowRead?: string[];
  maxOpenIterations?: number;
  maxBytesHeld?: number;
  steps?: boolean;
  input?: string;
  inputFile?: string;
  runId?: string;
  approve?: string;
  reject?: string;
  payload?: string;
  flow?: string;
  from?: string;
  to?: number;
  after?: number;
  status?: RunStatus;
  children?: boolean;
  limit?: number;
  correlation?: string;
  id?: string;
}

export function flag(flags: string, description: string): Option {
  return new Option(flags, description);
}

export function pathFlag(flags: string, description: string): Option {
  // An unset shell variable must not quietly become the current folder.
  return flag(flags, description).argParser((path) => {
    if (path === '') throw new InvalidArgumentError('Give a path.');
    return path;
  });
}

export function countFlag(flags: string, description: string, least = 1): Option {
  return flag(flags, description).argParser((text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} up.`);
  });
}

function repeatable(option: Option): Option {
  const { parseArg } = option;
  return option.argParser((text, before: string[] = []) => [...before, parseArg?.(text, '') ?? text]);
}

export const handlersFlag = pathFlag('--handlers <module>', 'a JavaScript or TypeScript module of handlers');
export const stepsFlag = flag('--steps', 'show every step, with no loop folded');
export const statusFlag = flag('--status <status>', 'only runs in this state').choices(Object.keys(EXIT_BY_STATUS));

/** For every command that can call a handler. */
export const carryFlags = [
  stepsFlag,
  handlersFlag,
  repeatable(flag('--allow-env <name>', 'let env() read this variable (repeatable)')),
  repeatable(pathFlag('--allow-read <folder>', 'let file() read in this folder (repeatable)')),
  countFlag('--max-open-iterations <n>', 'the most iterations open in a new run (default: 250000)'),
  countFlag('--max-bytes-held <n>', 'the most bytes held by a new run (default: 1 GiB)'),
];

import { InvalidArgumentError, Option } from 'commander';
import type { RunStatus } from '#libs/sdk';
import type { Flags } from '../../server/src/index.js';
import { EXIT_BY_STATUS } from './exit-codes.js';

/** The parsed flags of every command share this one type. */
export interface Options extends Flags {
  handlers?: string[];
  server?: string;
  concurrency?: number;
  steps?: boolean;
  input?: string;
  inputFile?: string;
  runId?: string;
  approve?: string;
  reject?: string;
  by?: string;
  onBehalfOf?: string;
  payload?: string;
  flow?: string;
  from?: string;
  keep?: string[];
  break?: string[];
  clearBreakpoints?: boolean;
  /** This is a count of events for `replay`, and a time for `backfill`. */
  to?: number | string;
  after?: number;
  status?: RunStatus;
  children?: boolean;
  label?: string[];
  errorCode?: string;
  errorNode?: string;
  retried?: boolean;
  failedItems?: boolean;
  uncompensated?: boolean;
  limit?: number;
  flowVersion?: number;
  node?: string;
  since?: string;
  until?: string;
  interval?: 'hour' | 'day';
  correlation?: string;
  /** The age is in milliseconds. */
  olderThan?: number;
  dryRun?: boolean;
  partial?: boolean;
  yes?: boolean;
  all?: boolean;
  flowName?: string;
  force?: boolean;
  stop?: boolean;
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

export function repeatable(option: Option): Option {
  const { parseArg } = option;
  return option.argParser((text, before: string[] = []) => [...before, parseArg?.(text, '') ?? text]);
}

export function labelFlag(description: string): Option {
  const option = flag('--label <name=value>', `${description} (repeatable)`).argParser((text) => {
    if (/^[^=]+=./s.test(text)) return text;
    throw new InvalidArgumentError('Give a name and a value, such as customer=c1.');
  });
  return repeatable(option);
}

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Reads an age such as `30d` as milliseconds. */
export function ageOf(text: string): number | undefined {
  const [, count, unit] = /^(\d{1,6})([smhdw])$/.exec(text) ?? [];
  return unit ? Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS] : undefined;
}

export const olderThanFlag = flag('--older-than <age>', 'how long ago a run must have ended, such as 30d')
  .makeOptionMandatory()
  .argParser((text) => {
    const age = ageOf(text);
    if (age !== undefined) return age;
    throw new InvalidArgumentError('Give a whole number and s, m (minutes), h, d or w, such as 30d.');
  });

export const serverFlag = flag('--server <url>', 'use this server, with the key in EDDY_API_KEY').argParser((url) => {
  if (/^https?:\/\/[^?#@]+$/i.test(url) && URL.canParse(url)) return url;
  throw new InvalidArgumentError('Give its address, such as http://127.0.0.1:4700.');
});

export const storeFlag = flag('--store <url>', "a cluster's event store, postgres://… or esdb://…");
export const historyFlag = flag('--history <url>', "a cluster's read models, postgres://…");
export const handlersFlag = repeatable(
  pathFlag('--handlers <module>', 'a JavaScript or TypeScript module of handlers (repeatable)'),
);
export const stepsFlag = flag('--steps', 'show every step, with no loop folded');
export const statusFlag = flag('--status <status>', 'only runs in this state').choices(Object.keys(EXIT_BY_STATUS));

/** Every command that can call a handler takes these flags. */
export const carryFlags = [
  stepsFlag,
  handlersFlag,
  repeatable(flag('--allow-env <name>', 'let env() read this variable (repeatable)')),
  repeatable(pathFlag('--allow-read <folder>', 'let file() read in this folder (repeatable)')),
  countFlag('--max-open-iterations <n>', 'the most iterations open in a new run (default: 250000)'),
  countFlag('--max-bytes-held <n>', 'the most bytes held by a new run (default: 1 GiB, or half the heap if less)'),
];

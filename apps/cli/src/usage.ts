import type { Option } from 'commander';
import {
  carryFlags,
  countFlag,
  flag,
  handlersFlag,
  historyFlag,
  labelFlag,
  olderThanFlag,
  pathFlag,
  repeatable,
  statusFlag,
  stepsFlag,
  storeFlag,
} from './options.js';

export interface Usage {
  arguments?: string;
  summary: string;
  flags?: Option[];
  examples: string[];
  isDefault?: boolean;
}

const filterFlags = [
  statusFlag,
  labelFlag('only runs with this label'),
  flag('--error-code <code>', 'only runs that failed with this code'),
  flag('--error-node <id>', 'only runs that failed at this node'),
  flag('--retried', 'only runs that have a retry'),
  flag('--no-retried', 'only runs that have no retry'),
  flag('--failed-items', 'only runs in which an iteration failed'),
  flag('--uncompensated', 'only runs that left steps uncompensated'),
];

const bulkFlags = [
  flag('--all', 'in place of an id, take every run that passes the filters'),
  flag('--flow-name <name>', 'only runs of this flow'),
  ...filterFlags,
  countFlag('--limit <n>', 'only this many, the newest'),
];

const breakFlag = repeatable(flag('--break <node>', 'pause before this node (repeatable)'));

const yesFlag = flag('--yes', 'with --all, do not ask');

/** The help lists the commands in this order. A name of two words is a subcommand. */
export const USAGE = {
  init: {
    arguments: '[folder]',
    summary: 'Write a first flow, its handlers and a test',
    examples: ['init', 'init my-flows'],
  },
  validate: {
    arguments: '<file>',
    summary: 'Report every problem in a flow, running nothing',
    flags: [handlersFlag],
    examples: ['validate flow.yaml --handlers handlers.mjs'],
  },
  run: {
    arguments: '<file>',
    summary: 'Run a flow until it ends or waits for an answer',
    flags: [
      flag('--input <json>', 'the inputs').conflicts('inputFile'),
      pathFlag('--input-file <file>', 'the inputs as a JSON or YAML file; - is standard input'),
      flag('--run-id <id>', 'name the run; if it exists, carry it on'),
      labelFlag('label the run'),
      breakFlag,
      ...carryFlags,
    ],
    examples: [
      `run flow.yaml --handlers handlers.mjs --input '{"names": ["Ada"]}'`,
      'run flow.yaml --input-file inputs.yaml --run-id nightly-42 --json',
    ],
  },
  resume: {
    arguments: '<id>',
    summary: 'Carry a run on, or answer one of its approvals',
    flags: [
      flag('--approve <key>', 'approve what waits under this key').conflicts('reject'),
      flag('--reject <key>', 'reject what waits under this key'),
      flag('--payload <json>', 'data that goes with the answer'),
      flag('--by <name>', 'who answers, on a data folder (default: your user name)'),
      flag('--on-behalf-of <name>', 'the person for whom you answer'),
      repeatable(flag('--break <node>', 'from now on, pause before this node and no other (repeatable)')),
      flag('--clear-breakpoints', 'pause before no node from now on').conflicts('break'),
      ...carryFlags,
    ],
    examples: ['resume r1 --handlers handlers.mjs', `resume r1 --approve 'ask#2' --payload '{"amount": 20}'`],
  },
  retry: {
    arguments: '[id]',
    summary: 'Redo an ended run, reusing what succeeded',
    flags: [
      pathFlag('--flow <file>', 'a fixed flow to use'),
      flag('--run-id <id>', 'name the new run'),
      flag('--from <key>', 'reuse nothing from this execution on'),
      repeatable(flag('--keep <key>', 'reuse this event or approval after all (repeatable)')),
      breakFlag,
      ...bulkFlags,
      yesFlag,
      ...carryFlags,
    ],
    examples: [
      'retry r1 --handlers handlers.mjs',
      `retry r1 --flow fixed.yaml --from 'apply#7'`,
      'retry --all --flow-name order --error-node ship --handlers handlers.mjs',
    ],
  },
  cancel: {
    arguments: '[id]',
    summary: 'Cancel a run; with --handlers, also compensate',
    flags: [...bulkFlags, yesFlag, ...carryFlags],
    examples: ['cancel r1', 'cancel r1 --handlers handlers.mjs', 'cancel --all --flow-name order --status waiting'],
  },
  emit: {
    arguments: '<event>',
    summary: 'Store an event for a run that waits for it',
    flags: [
      flag('--correlation <text>', 'which waiter it is for').makeOptionMandatory(),
      flag('--payload <json>', "the event's data"),
      flag('--id <id>', 'ignore a repeat of this id, name and correlation'),
    ],
    examples: [`emit paid --correlation 42 --payload '{"eur": 20}'`],
  },
  runs: {
    summary: 'List runs, newest first',
    flags: [
      flag('--flow <name>', 'only runs of this flow'),
      ...filterFlags,
      flag('--children', 'include the runs of subflows'),
      countFlag('--limit <n>', 'at most this many'),
      storeFlag,
    ],
    examples: ['runs', 'runs --status failed --no-retried --limit 10', 'runs --label customer=c1'],
  },
  stats: {
    summary: 'Show which nodes are failing or slow, and since when',
    flags: [
      flag('--flow <name>', 'only nodes of this flow'),
      countFlag('--flow-version <n>', 'only nodes of this version'),
      flag('--node <id>', 'only this node, period by period'),
      flag('--since <time>', 'from this time, or this long ago (default: 24h)'),
      flag('--until <time>', 'up to this time, or this long ago'),
      flag('--interval <length>', 'show periods of this length').choices(['hour', 'day']),
      countFlag('--limit <n>', 'at most this many nodes (default: 100)'),
      storeFlag,
    ],
    examples: ['stats', 'stats --flow order --node ship --since 7d'],
  },
  show: {
    arguments: '<id>',
    summary: 'Show a run as it is stored',
    flags: [stepsFlag, storeFlag],
    examples: ['show r1', 'show r1 --steps --json'],
  },
  events: {
    arguments: '<id>',
    summary: "List a run's events",
    flags: [countFlag('--after <n>', 'skip the first n', 0), storeFlag],
    examples: ['events r1', 'events r1 --after 100 --json'],
  },
  replay: {
    arguments: '<id>',
    summary: 'Decide a run again from its events, calling no handler',
    flags: [countFlag('--to <n>', 'use only the first n events'), stepsFlag, storeFlag],
    examples: ['replay r1', 'replay r1 --to 40 --steps'],
  },
  'vars list': { summary: 'List the shared variables', examples: ['vars list'], isDefault: true },
  'vars get': { arguments: '<name>', summary: 'Print one as JSON', examples: ['vars get region'] },
  'vars set': { arguments: '<name> <json>', summary: 'Set one', examples: [`vars set region '"eu-west"'`] },
  'vars delete': { arguments: '<name>', summary: 'Delete one', examples: ['vars delete region'] },
  serve: {
    summary: 'Start the service and the console',
    flags: [
      countFlag('--port <n>', 'the port; 0 takes a free one (default: 4700)', 0),
      flag('--host <address>', 'the address to listen on (default: 127.0.0.1)'),
      pathFlag('--flows <folder>', 'commit the flows in this folder, and follow their changes'),
      storeFlag,
      flag('--kafka <brokers>', "Kafka's brokers, as HOST:PORT with commas"),
      historyFlag,
      ...carryFlags.filter((option) => option !== stepsFlag),
    ],
    examples: ['serve --flows flows --handlers handlers.mjs', 'serve --host 0.0.0.0 --port 8080 --json'],
  },
  worker: {
    summary: 'Run handlers for a server, with the key in EDDY_API_KEY',
    flags: [handlersFlag, countFlag('--concurrency <n>', 'how many steps to run at once (default: 100)')],
    examples: ['worker --server http://127.0.0.1:4700 --handlers handlers.mjs'],
  },
  backfill: {
    arguments: '<flow>',
    summary: "Start a server's past ticks of a flow that have had no run",
    flags: [
      flag('--from <time>', "the first date or time; with no offset, in the schedule's zone").makeOptionMandatory(),
      flag('--to <time>', 'the last date or time').makeOptionMandatory(),
      flag('--dry-run', 'only list the ticks'),
    ],
    examples: ['backfill nightly --from 2027-03-01 --to 2027-03-07 --server http://127.0.0.1:4700'],
  },
  check: {
    summary: 'Say which unfinished runs and flows new handlers would break',
    flags: [handlersFlag, flag('--partial', "keep the server's other handlers, as for a worker's module")],
    examples: ['check --handlers new.mjs', 'check --handlers new.mjs --server http://127.0.0.1:4700'],
  },
  rekey: {
    summary: "Encrypt a server's secrets with its EDDY_NEW_ENCRYPTION_KEY",
    examples: ['rekey --server http://127.0.0.1:4700'],
  },
  audit: {
    summary: 'List who changed what on a server, newest first',
    flags: [countFlag('--limit <n>', 'at most this many (default: 100)')],
    examples: ['audit --limit 20 --server http://127.0.0.1:4700'],
  },
  delete: {
    arguments: '[id]',
    summary: 'Erase an ended run, with its children and retries',
    flags: [
      ...bulkFlags,
      flag('--yes', 'do not ask; for one run, even if run.previous reads it'),
      flag('--force', 'with --all, also erase the runs that run.previous reads'),
      storeFlag,
      historyFlag,
    ],
    examples: ['delete r1', 'delete r1 --yes --server http://127.0.0.1:4700', 'delete --all --label customer=c1'],
  },
  jobs: {
    arguments: '[id]',
    summary: "List a server's bulk jobs, or follow one to its end",
    flags: [flag('--stop', 'stop the job after its present batch')],
    examples: ['jobs --server http://127.0.0.1:4700', 'jobs job-5f0c2a91be34 --stop --server http://127.0.0.1:4700'],
  },
  prune: {
    summary: 'Delete old runs that have ended',
    flags: [
      olderThanFlag,
      flag('--flow <name>', 'only runs of this flow'),
      flag('--dry-run', 'only count them'),
      storeFlag,
      historyFlag,
    ],
    examples: ['prune --older-than 30d --dry-run', 'prune --older-than 12h --flow poll'],
  },
  rebuild: {
    summary: 'Make the lists of runs again from the events',
    flags: [storeFlag, historyFlag],
    examples: ['rebuild'],
  },
  backup: {
    arguments: '<folder>',
    summary: 'Copy the events into a new data folder, also while in use',
    examples: ['backup /backups/monday'],
  },
  test: {
    arguments: '<files...>',
    summary: 'Run flow tests, with mocks and a virtual clock',
    flags: [handlersFlag],
    examples: ['test flow.test.yaml --handlers handlers.mjs'],
  },
  graph: { arguments: '<file>', summary: 'Draw a flow in Mermaid', examples: ['graph flow.yaml > flow.mmd'] },
  convert: {
    arguments: '<file>',
    summary: 'Print a nested flow as a graph of nodes and edges',
    flags: [handlersFlag],
    examples: ['convert flow.yaml --handlers handlers.mjs > graph.yaml'],
  },
  schema: { summary: 'Print the JSON Schema of flows', examples: ['schema > flow.schema.json'] },
} satisfies Record<string, Usage>;

export type CommandName = keyof typeof USAGE;

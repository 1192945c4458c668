import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FlowDocument } from '#libs/sdk';
import { narrow, wide } from './features.js';
import { chainFlow } from './flows.js';
import { grown, type Use } from './growth.js';
import { inFolder, type Row } from './measure.js';
import { COMMAND, HANDLERS } from './served.js';

function eddy(cwd: string, ...args: string[]): void {
  execFileSync(process.execPath, [COMMAND, ...args], { cwd, maxBuffer: Infinity, stdio: 'pipe' });
}

/** A command, after the run `r` of `flow.json`. */
function command(line: string, size: number, flow: (n: number) => FlowDocument): Use<string> {
  return {
    name: line,
    size,
    prepare(cwd, n) {
      writeFileSync(join(cwd, 'child.json'), JSON.stringify(chainFlow(1, '0')));
      writeFileSync(join(cwd, 'flow.json'), JSON.stringify(flow(n)));
      eddy(cwd, 'run', 'flow.json', '--handlers', HANDLERS, '--run-id', 'r');
      return () => eddy(cwd, ...line.split(' '));
    },
  };
}

const children = (n: number): FlowDocument => wide(n, { id: 'sub', type: 'subflow', flow: 'child' });
const chain = (n: number): FlowDocument => ({ ...chainFlow(n, '0'), max_total_node_executions: n + 1 });

const COMMANDS: Use<string>[] = [
  command('show r', 5000, narrow),
  command('show r --steps', 5000, narrow),
  command('events r', 5000, narrow),
  command('backup copy', 5000, narrow),
  command('rebuild', 500, children),
  command('prune --older-than 0s', 500, children),
  command('graph flow.json', 500, chain),
  {
    name: 'test, answering approvals',
    size: 1000,
    prepare(cwd, n) {
      const flow = wide(n, { id: 'ask', type: 'approval', prompt: '?', notify: { handler: 'log' } }, 'approved');
      const cases = [{ approvals: { ask: 'approved' }, expect: { outputs: { n } } }];
      writeFileSync(join(cwd, 'flow.json'), JSON.stringify(flow));
      writeFileSync(join(cwd, 'test.json'), JSON.stringify({ flow: 'flow.json', cases }));
      return () => eddy(cwd, 'test', 'test.json');
    },
  },
];

/** The commands besides `run`. */
export function commands(): AsyncGenerator<Row> {
  return grown('command', COMMANDS, inFolder);
}

import { join } from 'node:path';
import { app } from '../site.mjs';
import * as eddy from './eddy.mjs';

const { PEERS_HOME, PEERS_PYTHON_STEP = 'async' } = process.env;

export const setup = () =>
  `eddy serve with no handlers, and one Python worker over loopback; ${PEERS_PYTHON_STEP} step`;

export function start(site, { eddyBin }) {
  const python = join(PEERS_HOME, 'python/bin/python');
  const startWorker = (args, env) =>
    site.spawn('worker', python, ['-m', 'eddyflow', ...args, '--handlers', app('steps.py')], {
      env: { ...env, PEERS_PYTHON_STEP },
    });
  return eddy.start(site, { eddyBin, startWorker });
}

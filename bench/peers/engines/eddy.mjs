import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { app, HOST } from '../site.mjs';
import { CHAIN_STEPS, FANOUT_WIDTH, LATENCY_STEPS } from '../workloads.mjs';

const PORT = 4000;
const WAITS_MAX = 60;
const UNDER_WAY = ['queued', 'running', 'waiting'];

export const setup = () => `eddy serve with its defaults, on the machine's Node; fan-out in a parallel loop`;

const addOne = (id, expression) => ({ id, type: 'step', handler: 'add_one', params: { n: `{{ ${expression} }}` } });

function chainFlow(steps) {
  const ids = Array.from({ length: steps }, (_, i) => `s${i + 1}`);
  const path = ['start', ...ids, 'END'];
  return {
    name: `chain-${steps}`,
    inputs: { n: { type: 'any', required: true } },
    nodes: [
      { id: 'start', type: 'start' },
      ...ids.map((id, i) => addOne(id, i === 0 ? 'inputs.n' : `steps.${ids[i - 1]}.output`)),
    ],
    edges: path.slice(1).map((to, i) => `${path[i]} -> ${to}`),
    outputs: { result: `steps.${ids.at(-1)}.output` },
  };
}

function eachFlow(width) {
  return {
    name: `each-${width}`,
    inputs: { items: { type: 'array', required: true } },
    max_total_node_executions: 1_000_000,
    max_parallelism: FANOUT_WIDTH,
    nodes: [
      { id: 'start', type: 'start' },
      {
        id: 'each',
        type: 'loop',
        loop_mode: 'for_each',
        items_expr: 'inputs.items',
        max_parallel_iterations: width,
        collect: 'steps.work.output',
      },
      addOne('work', 'loop.item'),
      { id: 'each_end', type: 'loop_end', loop_ref: 'each' },
    ],
    edges: ['start -> each', 'each.iterate -> work', 'work -> each_end', 'each.done -> END'],
    outputs: { result: 'steps.each.output.results' },
  };
}

/** `startWorker(args, env)` starts the process that has the handler. Without it, the server has the handler. */
export async function start(site, { eddyBin, startWorker }) {
  const key = randomUUID();
  const env = { EDDY_API_KEY: key };
  const args = ['serve', '--port', PORT, '--data', join(site.dir, 'eddy')];
  if (!startWorker) args.push('--handlers', app('handlers.mjs'));
  site.spawn('eddy', process.env.EDDY_NODE, [eddyBin, ...args], { env });

  const call = site.http(PORT, { authorization: `Bearer ${key}` });
  await site.until(() => call('GET', '/health'));
  if (startWorker) {
    startWorker(['worker', '--server', `http://${HOST}:${PORT}`], env);
    await site.until(async () => {
      if (!(await call('GET', '/v1/handlers')).add_one) throw new Error('The worker has not connected.');
    });
  }
  for (const flow of [chainFlow(CHAIN_STEPS), chainFlow(LATENCY_STEPS), eachFlow(1), eachFlow(FANOUT_WIDTH)]) {
    await call('PUT', `/v1/flows/${flow.name}`, flow);
  }

  const execute = async (flow, inputs) => {
    let run = await call('POST', `/v1/flows/${flow}/runs?wait=60`, { inputs });
    for (let i = 0; i < WAITS_MAX && UNDER_WAY.includes(run.status); i++) {
      run = await call('GET', `/v1/runs/${run.id}?wait=60`);
    }
    if (run.status !== 'completed') throw new Error(`run ${run.id} is ${run.status}: ${JSON.stringify(run.error)}`);
    return run.outputs.result;
  };
  return {
    chain: (n, steps) => execute(`chain-${steps}`, { n }),
    each: (items, width) => execute(`each-${width}`, { items }),
    // A list is answered only once the read models hold all that was stored before it was asked for.
    async lag() {
      const began = performance.now();
      await call('GET', '/v1/runs?limit=1');
      return Math.round(performance.now() - began);
    },
  };
}

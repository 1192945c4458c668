// Eddy's targets, as multiples of the best peer in the same run.
const MULTIPLES = {
  eddy: {
    chain: 6,
    'records-1k': 4,
    'records-4k': 3,
    'records-40k': 1.5,
    latency: 5,
    'loop-10000': 6,
    'fanout-10000': 10,
  },
  'eddy-worker': { chain: 3, 'records-1k': 2.5, 'records-4k': 2, latency: 3, 'loop-10000': 3, 'fanout-10000': 6 },
};
const PEERS = ['restate', 'dbos', 'temporal'];
/** Disks differ, so a target that lies above this share of the ceiling is lowered to it. */
const CEILING_SHARE = 0.75;
const LAG_MS_MAX = 1000;

/** Higher is better. */
const speedOf = (row) => row.value ?? row.partial_per_s ?? 1 / row.p50_ms;

/** A line for each workload that Eddy and a peer both ran, and whether it met its target. */
export function verdicts(rows) {
  return Object.keys(MULTIPLES).flatMap((name) => verdictsOn(name, rows));
}

function verdictsOn(name, rows) {
  return Object.entries(MULTIPLES[name]).flatMap(([workload, multiple]) => {
    const measured = rows.filter((row) => row.workload === workload && row.status !== 'error');
    const [eddy, ceiling] = [name, 'ceiling'].map((wanted) => measured.find(({ engine }) => engine === wanted));
    const [best] = measured.filter(({ engine }) => PEERS.includes(engine)).sort((a, b) => speedOf(b) - speedOf(a));
    if (!eddy || !best) return [];
    const target = Math.min(multiple, ceiling ? (CEILING_SHARE * speedOf(ceiling)) / speedOf(best) : Infinity);
    const ratio = speedOf(eddy) / speedOf(best);
    const met = ratio >= target && eddy.lag_ms < LAG_MS_MAX;
    const figures = `${ratio.toFixed(1)} times ${best.engine} (target ${target.toFixed(1)}), read models ${eddy.lag_ms} ms behind`;
    return [{ met, text: `${met ? 'meets ' : 'MISSES'} ${name} ${workload}: ${figures}` }];
  });
}

// The load generator. Every engine runs in processes of its own, started afresh for each measurement.
import { existsSync, rmSync } from 'node:fs';
import { loadavg, networkInterfaces } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Site } from './site.mjs';
import { verdicts } from './targets.mjs';
import { firstRun, measurements, within } from './workloads.mjs';

const ENGINES = ['restate', 'dbos', 'temporal', 'ceiling', 'eddy', 'eddy-worker', 'eddy-python'];
const WORKLOADS = ['chain', 'records', 'latency', 'loop', 'fanout'];
const USAGE = `run [--engines ${ENGINES}] [--workloads ${WORKLOADS}]
    [--quick] [--eddy-bin PATH] [--cap SECONDS]`;

const work = process.env.PEERS_WORK;
if (!work || Object.keys(networkInterfaces()).join() !== 'lo') {
  refuse('Start this through ./run: engines may only run where there is no network but loopback.');
}

let site;
process.on('exit', () => rmSync(work, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => quit(130));
process.on('uncaughtException', (error) => {
  if (error.code !== 'EPIPE') console.error(error);
  quit(1);
});

const options = readOptions();
const rows = [];
for (const name of options.engines) {
  const engine = await import(`./engines/${name}.mjs`);
  for (const measurement of measurements(options)) {
    const row = { engine: name, workload: measurement.name, ...(await measure(engine, measurement)) };
    console.log(JSON.stringify(row));
    rows.push(row);
  }
}
printTable(rows);
const lines = verdicts(rows);
for (const { text } of lines) console.log(text);
await quit(rows.some((row) => row.status === 'error') || lines.some(({ met }) => !met) ? 1 : 0);

async function measure(engine, measurement) {
  const row = { status: 'ok', unit: measurement.unit, load_before: loadavg()[0] };
  site = new Site();
  try {
    await within(options.cap, 'preparation', engine.prepare?.(site));
    const began = performance.now();
    const starting = engine.start(site, options).then(firstRun);
    const client = await within(options.cap, 'start-up', site.whileAlive(starting));
    row.startup_s = Math.round(performance.now() - began) / 1000;
    Object.assign(row, await site.whileAlive(measurement.run(client, site)), site.memory());
    if (client.lag) row.lag_ms = await client.lag();
    row.setup = engine.setup(site, options);
  } catch (error) {
    Object.assign(row, { status: 'error', error: error.message });
    console.error(`${error.stack}\n${site.logTails()}`);
  }
  await site.close();
  return row;
}

function readOptions() {
  const text = { type: 'string' };
  const flag = { type: 'boolean' };
  let values;
  try {
    ({ values } = parseArgs({
      options: { engines: text, workloads: text, 'eddy-bin': text, cap: text, quick: flag, help: flag },
    }));
  } catch (error) {
    refuse(error.message);
  }
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const pick = (given, known, fallback) => {
    const names = given?.split(',') ?? fallback;
    const unknown = names.find((name) => !known.includes(name));
    return unknown === undefined ? names : refuse(`"${unknown}" is not one of ${known.join(', ')}.`);
  };
  const eddyBin = resolve(values['eddy-bin'] ?? process.env.EDDY_BIN);
  const engines = pick(values.engines, ENGINES, ENGINES);
  const workloads = pick(values.workloads, WORKLOADS, values.quick ? ['chain'] : WORKLOADS);
  const cap = Number(values.cap ?? 40);
  if (!(cap > 0 && cap <= 3600)) refuse('--cap takes seconds, above 0 and up to 3600.');
  if (!existsSync(eddyBin)) refuse(`There is no ${eddyBin}. Run npm run build, or give --eddy-bin.`);
  return { engines, workloads, cap, eddyBin, quick: values.quick };
}

function printTable(rows) {
  const table = {};
  for (const row of rows) (table[`${row.workload} (${row.unit})`] ??= {})[row.engine] = cell(row);
  for (const engine of options.engines) {
    const sorted = (field) =>
      rows
        .filter((row) => row.engine === engine && field in row)
        .map((row) => row[field])
        .sort((a, b) => a - b);
    const startups = sorted('startup_s');
    (table['start-up (s, median)'] ??= {})[engine] = startups[startups.length >> 1]?.toFixed(2);
    (table['peak RSS (MiB, highest)'] ??= {})[engine] = sorted('peak_rss_mib').at(-1);
    (table['PSS at end (MiB, highest)'] ??= {})[engine] = sorted('end_pss_mib').at(-1);
  }
  const lines = [
    ['', ...options.engines],
    ...Object.entries(table).map(([label, cells]) => [label, ...options.engines.map((e) => `${cells[e] ?? '-'}`)]),
  ];
  const widths = lines[0].map((_, i) => Math.max(...lines.map((line) => line[i].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  console.log();
  for (const line of lines) console.log(`| ${line.map((text, i) => text.padEnd(widths[i])).join(' | ')} |`);
}

function cell(row) {
  if (row.status === 'error') return 'error';
  if (row.status === 'unfinished') return `did not finish in ${row.cap_s} s (${row.steps_called} of ${row.items})`;
  return row.value ?? `${row.p50_ms} / ${row.p99_ms}`;
}

function refuse(message) {
  console.error(`${message}\n${USAGE}`);
  process.exit(2);
}

async function quit(code) {
  await site?.close();
  process.exit(code);
}

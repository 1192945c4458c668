import { join } from 'node:path';
import Database from 'better-sqlite3';
import { Kysely, sql, SqliteDialect } from 'kysely';
import type { Page } from 'playwright-core';
import type { History } from '#libs/history';
import { digest, inChunks } from '#libs/runtime';
import { Stage } from '../test/browser/stage.js';
import { atMost, figure, inFolder, medians, timed, type Row } from './measure.js';

type ReadModels = History['projection']['database'];

const FEW = 10_000;
const MANY = Number(process.env.EDDY_BENCH_RUNS ?? 1_000_000);
const HOUR_MS = 3_600_000;
const ROUNDS = 11;
const PATIENCE_MS = 30_000;
/** In each case every run is within the period that the page shows. */
const PERIODS = [
  { period: '24h', name: '24 hours', hours: 22 },
  { period: '30d', name: '30 days', hours: 28 * 24 },
];

/**
 * The rows are written directly, since running a million flows would take far longer than opening the page. Of the runs of
 * 11 flows, a tenth have failed at one of 3 nodes, and a tenth wait for an event.
 */
async function fill(database: ReadModels, count: number, hours: number): Promise<void> {
  const [now, gap] = [Date.now(), (hours * HOUR_MS) / count];
  await sql`
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
    INSERT INTO runs (organisation, id, flow, version, status, started_at, ended_at, error_code, error_node)
    SELECT 'default', 'r' || n, 'flow' || (n % 11), 1, CASE n % 10 WHEN 0 THEN 'failed' WHEN 1 THEN 'waiting' ELSE 'completed' END,
      round(${now} - n * ${gap}), iif(n % 10 = 1, NULL, ${now}), iif(n % 10 = 0, 'step_error', NULL), iif(n % 10 = 0, 'node' || (n % 3), NULL)
    FROM numbers`.execute(database);
  await sql`
    INSERT INTO run_counts (organisation, hour, flow, status, error_code, error_node, count)
    SELECT organisation, CAST(started_at / ${HOUR_MS} AS integer), flow, status, ifnull(error_code, ''), ifnull(error_node, ''), count(*)
    FROM runs GROUP BY 1, 2, 3, 4, 5, 6`.execute(database);
  await sql`
    INSERT INTO open_executions (id, organisation, run_id, flow, node, started_at, awaits)
    SELECT id, organisation, id, flow, 'paid', started_at, 'event' FROM runs WHERE status = 'waiting'`.execute(
    database,
  );
  await sql`
    INSERT INTO open_counts (organisation, flow, node, awaits, count)
    SELECT organisation, flow, node, awaits, count(*) FROM open_executions GROUP BY 1, 2, 3, 4`.execute(database);
  const failed = await database.selectFrom('runs').selectAll().where('status', '=', 'failed').execute();
  const failures = failed.map(({ organisation, id, flow, error_node, started_at }) => ({
    ...{ organisation, run: digest(id), revision: 5, run_id: id, key: error_node!, at: started_at, flow, version: 1 },
    ...{ node: error_node!, cause: flow + error_node, code: 'step_error', message: `No slot for ${id}.` },
  }));
  for (const some of inChunks(failures)) await database.insertInto('failures').values(some).execute();
}

/** Gives `work` a signed-in page of a server that has so many runs. */
function overRuns<Result>(count: number, hours: number, work: (page: Page) => Promise<Result>): Promise<Result> {
  return inFolder(async (data) => {
    const stage = await Stage.start({ data });
    try {
      // The server has made its tables once it has answered.
      await stage.client.overview();
      // The file is opened bare, since a second projection would empty tables that its own store did not fill.
      const dialect = new SqliteDialect({ database: new Database(join(data, 'history.db')) });
      const database: ReadModels = new Kysely({ dialect });
      await fill(database, count, hours).finally(() => database.destroy());
      return await work(await stage.open('/flows'));
    } finally {
      await stage.stop();
    }
  });
}

/** Ends once the page has painted the count of all runs, a cause of failure and a wait. */
function timeOpening(page: Page, period: string, count: number): Promise<number> {
  const texts = JSON.stringify([`${count.toLocaleString('en')} runs`, 'No slot for', 'For an event']);
  return timed(async () => {
    await page.goto(`/?period=${period}`, { waitUntil: 'commit' });
    // `waitForFunction` needs `eval`, which the page forbids, and a locator polls too seldom.
    await page.evaluate(`new Promise(function look(done, fail) {
      if (${texts}.every((text) => document.body?.innerText.includes(text))) done();
      else if (performance.now() > ${PATIENCE_MS}) fail(new Error('The page shows only: ' + document.body?.innerText));
      else requestAnimationFrame(() => look(done, fail));
    })`);
  });
}

export async function* consoleHome(): AsyncGenerator<Row> {
  for (const { period, name, hours } of PERIODS) {
    const { few, many } = await overRuns(MANY, hours, (large) =>
      overRuns(FEW, hours, (small) =>
        medians({ few: () => timeOpening(small, period, FEW), many: () => timeOpening(large, period, MANY) }, ROUNDS),
      ),
    );
    const measurement = `Opening the home page over ${MANY.toLocaleString('en')} runs in ${name}`;
    yield { measurement, figure: figure(many, ' ms') };
    yield atMost(`  against opening it over ${FEW.toLocaleString('en')}`, many / few, 2);
  }
}

import { join } from 'node:path';
import Database from 'better-sqlite3';
import { eachFlow, range, timeItems } from './flows.js';
import { atLeast, atMost, figure, inFolder, medians, timed, type Row } from './measure.js';

const ITEMS = 10_000;

/** One small row in each commit, synchronised as the event store's are. */
function timeBareCommits(count: number): Promise<number> {
  return inFolder(async (folder) => {
    const database = new Database(join(folder, 'bare.db'));
    database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
    database.exec('CREATE TABLE rows (position INTEGER PRIMARY KEY, value TEXT)');
    const insert = database.prepare('INSERT INTO rows (value) VALUES (?)');
    const ms = await timed(() => range(count).forEach((n) => insert.run(`{"n":${n}}`)));
    database.close();
    return ms;
  });
}

export async function* loops(): AsyncGenerator<Row> {
  const ms = await medians({
    bare: () => timeBareCommits(ITEMS),
    sequential: () => timeItems(eachFlow(1), ITEMS),
    wide: () => timeItems(eachFlow(100), ITEMS),
    long: () => timeItems(eachFlow(100), 10 * ITEMS),
  });
  const rate = (time: number): string => figure((ITEMS / time) * 1000, '/s');
  yield { measurement: 'bare synchronised SQLite commits', figure: rate(ms.bare) };
  yield { measurement: 'steps in sequence', figure: rate(ms.sequential) };
  yield atLeast('  of bare commits', (100 * ms.bare) / ms.sequential, 60, '%');
  yield { measurement: 'steps with 100 in flight', figure: rate(ms.wide) };
  yield atLeast('  against in sequence', ms.sequential / ms.wide, 6);
  yield atMost('time per item at 100,000 against 10,000, 100 in flight', ms.long / 10 / ms.wide, 1.3);
  yield atMost('the same, in sequence', (await timeItems(eachFlow(1), 10 * ITEMS)) / 10 / ms.sequential, 1.3);
}

import { instantOf } from '#libs/expression';
import { Refusal, type NodeStats } from '#libs/sdk';
import { ageOf } from '../options.js';
import { cut, figure, printable, styled, type Line } from '../print/text.js';
import type { Session } from '../session.js';

const NAME_MAX = 60;
const MESSAGE_MAX = 160;
const HEADINGS = ['COUNT', 'FAILED', 'P50', 'P95', 'MAX'];
const COLUMN = 10;

export async function stats({ client, options, output }: Session): Promise<void> {
  const { flow, flowVersion: version, node, interval, limit } = options;
  const [since, until] = [timeIn('--since', options.since), timeIn('--until', options.until)];
  const found = await client.stats({ flow, version, node, since, until, interval, limit });
  await output.result(found, function* (): Iterable<Line> {
    const span = `from ${minuteOf(found.since)} to ${minuteOf(found.until)}`;
    if (found.nodes.length === 0) {
      yield `No executions ended ${span}.`;
      return;
    }
    const width = Math.max(minuteOf(found.since).length + 2, ...found.nodes.map((node) => nameOf(node).length));
    const row = (name: string, cells: string[]): string =>
      name.padEnd(width) + cells.map((cell) => cell.padStart(COLUMN)).join('');
    const figures = (name: string, of: NodeStats | NodeStats['periods'][number]): string => {
      const outcomes = Object.entries(of.outcomes).map(([outcome, count]) => `${outcome} ${figure(count)}`);
      const durations = [of.p50_ms, of.p95_ms, of.max_ms].map(duration);
      return `${row(name, [figure(of.count), figure(of.failed), ...durations])}  ${outcomes.join(', ')}`;
    };
    yield `Executions that ended ${span}:`;
    yield [styled('bold', `${row('NODE', HEADINGS)}  OUTCOMES`)];
    for (const each of found.nodes) {
      yield figures(nameOf(each), each);
      if (node ?? interval) for (const period of each.periods) yield figures(`  ${minuteOf(period.start)}`, period);
      for (const { count, code, message, first_at, last_at, latest } of each.causes) {
        yield [styled('red', `  ${figure(count)} × ${code}`), `: ${cut(message, MESSAGE_MAX)}`];
        yield [styled('dim', `    first ${minuteOf(first_at)}, last ${minuteOf(last_at)} in run ${latest[0]!.run_id}`)];
      }
    }
    if (found.truncated) yield 'There are more nodes. Give --flow, or a greater --limit.';
  });
}

function timeIn(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const age = ageOf(text);
  const at = age === undefined ? instantOf(text) : Date.now() - age;
  if (at !== undefined) return at;
  throw Refusal.of('usage', `${flag} takes an age such as 6h or 7d, or a time such as 2030-01-31T09:00:00Z.`);
}

function nameOf({ flow, version, node }: NodeStats): string {
  return `${cut(printable(flow), NAME_MAX)}${version === null ? '' : ` v${version}`} ${cut(node, NAME_MAX)}`;
}

function minuteOf(time: string): string {
  return `${time.slice(0, 16)}Z`;
}

function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${figure(Math.round(ms / 3_600_000))} h`;
}

import type { ReactNode } from 'react';
import type { RunStatus } from '#libs/engine';
import { TONES } from '../runs/parts.js';
import { runsAddress } from '../runs/run-filter.js';
import { counted, numeral } from '../runs/words.js';
import { Link } from '../shell/router.js';
import { spanOf, type Period, type Stretch } from './period.js';

export interface Bar extends Stretch {
  counts: { status: RunStatus; count: number }[];
}

interface BarChartProps {
  title: string;
  bars: Bar[];
  unit: Period['unit'];
  /** Only runs with this status are counted. */
  only?: RunStatus;
}

/** A bar is stacked in this order, from the bottom. */
const STATUSES: RunStatus[] = ['completed', 'failed', 'halted', 'cancelled', 'running', 'waiting', 'paused', 'queued'];
const NAMES = {
  hour: new Intl.DateTimeFormat(undefined, { weekday: 'short', hour: 'numeric', minute: '2-digit' }),
  day: new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' }),
};

/** Draws the runs that started in each hour or day. Each bar and each total leads to its runs. */
export function BarChart({ title, bars, unit, only }: BarChartProps): ReactNode {
  const statuses = only ? [only] : STATUSES;
  const span = spanOf(bars);
  const most = Math.max(...bars.map((bar) => totalOf([bar], statuses)));
  const noun = only ? `${only} run` : 'run';
  function nameOf({ since, until }: Stretch): string {
    // Where a zone is not a whole hour from UTC, a day's stretch begins just before its midnight.
    return NAMES[unit].format(unit === 'day' ? (Date.parse(since) + Date.parse(until)) / 2 : Date.parse(since));
  }
  return (
    <section className="card stack tight" aria-label={title}>
      <div className="row spread">
        <h2>{title}</h2>
        <Link className="total" to={runsAddress({ status: only, ...span })}>
          {counted(totalOf(bars, statuses), noun)}
        </Link>
      </div>
      <p className="hint">
        {most === 0 ? 'None in this period' : `Up to ${numeral(most)} in ${unit === 'day' ? 'a day' : 'an hour'}`}
      </p>
      <div className="bars">
        {bars.map((bar) => {
          const { since, until } = bar;
          const total = totalOf([bar], statuses);
          if (total === 0) return <span key={since} />;
          const words = `${nameOf(bar)}: ${counted(total, noun)}`;
          return (
            <Link key={since} aria-label={words} title={words} to={runsAddress({ status: only, since, until })}>
              {statuses.map((status) => {
                const share = totalOf([bar], [status]) / most;
                return share > 0 && <i key={status} data-tone={TONES[status]} style={{ height: `${share * 100}%` }} />;
              })}
            </Link>
          );
        })}
      </div>
      <div className="row spread hint">
        {[bars[0]!, bars[bars.length >> 1]!, bars.at(-1)!].map((bar) => (
          <span key={bar.since}>{nameOf(bar)}</span>
        ))}
      </div>
      {!only && (
        <div className="row wrap">
          {STATUSES.filter((status) => totalOf(bars, [status]) > 0).map((status) => (
            <Link key={status} className="badge" data-tone={TONES[status]} to={runsAddress({ status, ...span })}>
              {numeral(totalOf(bars, [status]))} {status}
            </Link>
          ))}
        </div>
      )}
    </section>
  );
}

function totalOf(bars: Bar[], statuses: RunStatus[]): number {
  const counts = bars.flatMap((bar) => bar.counts).filter(({ status }) => statuses.includes(status));
  return counts.reduce((total, { count }) => total + count, 0);
}

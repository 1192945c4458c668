import { Counter, Gauge, Histogram } from 'prom-client';
import { statusOf, withoutMarks, type RunState } from '#libs/engine';
import type { RuntimeOptions, WorkIndex } from '#libs/runtime';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';

/** So many flows have series of their own on one server. The rest share one, so that users cannot flood Prometheus. */
const FLOWS_MAX = 200;
const OTHER = { organisation: '(other)', flow: '(other)' };
const RUN_SECONDS = [0.01, 0.1, 1, 10, 60, 600, 3600, 86_400, 604_800];
const LATE_SECONDS = [0.01, 0.1, 1, 10, 60, 600];
const OVERDUE_MS = 60_000;
/** A scrape is of most use when the read models are down, so it does not wait for them. */
const BACKLOG_MS = 2000;
const KEYS_LOGGED = 20;

/** Logs and counts how this server's runs end, and how far behind their work is. */
export class RunMonitor {
  readonly #flows = new Set<string>();
  readonly #ended: Counter;
  readonly #seconds: Histogram;
  readonly #uncompensated: Counter;
  readonly #lateness: Histogram;

  constructor(
    { registry }: Metrics,
    private readonly log: Log,
    work: WorkIndex,
    organisations: () => string[],
  ) {
    const registers = [registry];
    const labelNames = ['organisation', 'flow'];
    this.#ended = new Counter({
      name: 'eddy_runs_ended_total',
      help: 'Runs that have ended on this server.',
      labelNames: [...labelNames, 'status', 'root'],
      registers,
    });
    this.#seconds = new Histogram({
      name: 'eddy_run_seconds',
      help: 'How long runs took from their beginning to their end.',
      labelNames,
      buckets: RUN_SECONDS,
      registers,
    });
    this.#uncompensated = new Counter({
      name: 'eddy_uncompensated_steps_total',
      help: 'Steps that root runs have left in effect, or perhaps so, although they were to be undone.',
      labelNames,
      registers,
    });
    this.#lateness = new Histogram({
      name: 'eddy_timer_lateness_seconds',
      help: 'How long after their time timers fired.',
      buckets: LATE_SECONDS,
      registers,
    });
    const backlog: Gauge = new Gauge({
      name: 'eddy_runs_backlog',
      help: 'Runs on all servers that are queued at a gate, or asleep with a timer overdue by a minute.',
      labelNames: ['kind'],
      registers,
      async collect(): Promise<void> {
        const counts = await Promise.race([
          work.backlog(organisations(), Date.now() - OVERDUE_MS).catch(() => ({})),
          new Promise<object>((resolve) => setTimeout(resolve, BACKLOG_MS, {}).unref()),
        ]);
        backlog.reset();
        for (const [kind, count] of Object.entries(counts)) backlog.set({ kind }, count as number);
      },
    });
  }

  observerOf(organisation: string): NonNullable<RuntimeOptions['observer']> {
    return {
      ended: (state) => this.#noteEnd(organisation, state),
      timerSeen: (due): void => {
        const late = Date.now() - due;
        if (late >= 0) this.#lateness.observe(late / 1000);
      },
    };
  }

  #noteEnd(organisation: string, state: RunState): void {
    const { start, begun, over, leftStanding } = state;
    const { ending, at } = over!;
    // To its caller, a run that a gate turned away never existed.
    if (ending.status === 'refused') return;
    const status = statusOf(state);
    const labels = this.#labelsOf(organisation, start.flow);
    this.#ended.inc({ ...labels, status, root: String(!start.parent) });
    this.#seconds.observe(labels, Math.max(0, at - begun.at) / 1000);
    if (leftStanding.length > 0 && !start.parent) this.#uncompensated.inc(labels, leftStanding.length);
    if (status !== 'failed' && status !== 'halted' && leftStanding.length === 0) return;

    const error = ending.status === 'failed' ? withoutMarks(ending.error) : undefined;
    const about = {
      organisation,
      run: start.id,
      flow: start.flow,
      version: start.version,
      parent: start.parent?.id,
      status,
      node: error?.node,
      key: ending.status === 'halted' ? state.lastStep : error?.key,
      code: ending.status === 'halted' ? ending.reason : error?.code,
      cause: error?.message,
      uncompensated: leftStanding.length > 0 ? leftStanding.slice(0, KEYS_LOGGED) : undefined,
    };
    // A child's failure may be expected, and is its parent's failure if it is not.
    const level = start.parent ? 'info' : error ? 'error' : 'warn';
    this.log[level](
      about,
      error || status === 'halted' ? `A run has ${status}.` : 'A run has left steps uncompensated.',
    );
  }

  #labelsOf(organisation: string, name: string): { organisation: string; flow: string } {
    const flow = name.startsWith('adhoc/') ? '(adhoc)' : name;
    const id = `${organisation}/${flow}`;
    if (this.#flows.size < FLOWS_MAX) this.#flows.add(id);
    return this.#flows.has(id) ? { organisation, flow } : OTHER;
  }
}

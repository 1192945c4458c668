import type { IterationStatus, StepView } from '#libs/engine';
import type { Span } from './spans.js';

/** Names a list of bars: the run's own executions, a loop's iterations, or with `index` the executions of one of those. */
export interface BarsOf {
  within?: string;
  index?: number;
  /** Only the entries of that list from `from` up to `to`, which is not included. */
  from?: number;
  to?: number;
}

/** An execution, an iteration, or a group of many of either. */
export interface Bar {
  kind: 'execution' | 'iteration' | 'group';
  /** An iteration has the key and the node of its loop, and a group those of its first entry. */
  key: string;
  node: string;
  status: StepView['status'] | IterationStatus;
  span: Span;
  started_revision: number;
  ended_revision: number | null;
  /** In these spans nothing in the bar was at work, as when it waited for a turn, a time or an answer. */
  waits: Span[];
  waited_ms: number;
  /** A group says how many of its entries failed, and for how long the slowest was at work. */
  failed?: number;
  slowest_ms?: number;
  /** This names the bars inside. They come along as `bars` where there are few. */
  holds?: BarsOf;
  bars?: Bar[];
}

const BARS_MAX = 200;
const GROUP_MIN = 100;

/** One list of bars. A long one is kept only as groups, so that its size does not follow the run's. */
export class BarList {
  readonly #from: number;
  readonly #bars: Bar[] = [];
  #count = 0;
  #groups = new Map<number, Bar>();
  #groupSize = GROUP_MIN;

  constructor(private readonly of: BarsOf) {
    this.#from = of.from ?? 0;
  }

  /** Whether the entry at this position is in the list. */
  wants(position: number): boolean {
    return position >= this.#from && position < (this.of.to ?? Infinity);
  }

  /** Takes a bar that will change no more. Bars may come in any order. */
  add(position: number, bar: Bar): void {
    const own = position - this.#from;
    if (own < BARS_MAX) this.#bars[own] = bar;
    this.#count = Math.max(this.#count, own + 1);
    while (this.#count > BARS_MAX * this.#groupSize) this.#widen();
    const [from, to] = bar.span;
    const failed = bar.status === 'failed' ? 1 : 0;
    const group: Bar = {
      ...bar,
      kind: 'group',
      waits: [],
      waited_ms: 0,
      failed,
      slowest_ms: to - from - bar.waited_ms,
    };
    this.#join(Math.floor(own / this.#groupSize), group);
  }

  get bars(): Bar[] {
    if (this.#count <= BARS_MAX) return this.#bars.filter(Boolean);
    return [...this.#groups]
      .sort(([a], [b]) => a - b)
      .map(([number, { bars, ...group }]) => {
        const from = this.#from + number * this.#groupSize;
        const to = Math.min(from + this.#groupSize, this.#from + this.#count);
        const status = group.ended_revision === null ? 'running' : group.failed ? 'failed' : group.status;
        return { ...group, status, holds: { within: this.of.within, index: this.of.index, from, to } };
      });
  }

  #widen(): void {
    const narrow = this.#groups;
    this.#groups = new Map();
    this.#groupSize *= 10;
    for (const [number, group] of narrow) this.#join(Math.floor(number / 10), group);
  }

  #join(number: number, more: Bar): void {
    const old = this.#groups.get(number);
    if (!old) return void this.#groups.set(number, more);
    const ends = [old.ended_revision, more.ended_revision];
    this.#groups.set(number, {
      ...(old.started_revision < more.started_revision ? old : more),
      span: [Math.min(old.span[0], more.span[0]), Math.max(old.span[1], more.span[1])],
      ended_revision: ends.includes(null) ? null : Math.max(...(ends as number[])),
      failed: old.failed! + more.failed!,
      slowest_ms: Math.max(old.slowest_ms!, more.slowest_ms!),
    });
  }
}

import TinyQueue from 'tinyqueue';
import type { Execution } from './tree.js';

interface Timer {
  due: number;
  /** The timer was set at this time. */
  since: number;
  /** The timer would be due so much later if the clock had not gone back. */
  moved: number;
  order: number;
  execution: Execution;
}

export class TimerHeap extends TinyQueue<Timer> {
  constructor() {
    super([], (a, b) => a.due - b.due || a.order - b.order);
  }
}

/** The clock went back `by` so much `from` a time. `begun` is how far that moved the start of `max_ms`. */
interface SetBack {
  from: number;
  by: number;
  begun: number;
}

/** A run's timers, earliest first, and in order of setting where they tie. */
export class Timers {
  /** How much earlier than the run's beginning `max_ms` counts from. */
  headStart = 0;
  private heap = new TimerHeap();
  private order = 0;
  /** How many timers in the heap belong to executions that have ended. */
  private stale = 0;
  /** A set-back is kept until the clock has reached `from` again, since the earlier time may be the wrong one. */
  private setBack: SetBack | undefined = undefined;

  constructor(private now = 0) {}

  set(execution: Execution, due: number): void {
    execution.due = due;
    execution.overdue = false;
    this.heap.push({ due, since: this.now, moved: this.setBack?.by ?? 0, order: this.order++, execution });
  }

  /** A stale timer keeps its execution's data and frame in memory, so stale ones are never more than half of the heap. */
  forget({ due }: Execution): void {
    if (due !== undefined && ++this.stale * 2 > this.heap.length) this.move(() => 0);
  }

  /** After a set-back the run asks the time in shorter steps than that, so that a longer step can only be a jump. */
  get nextDue(): number | undefined {
    const due = this.first?.due;
    return this.setBack ? Math.min(due ?? Infinity, this.now + Math.ceil(this.setBack.by / 2)) : due;
  }

  /** Whatever began later than `now` counts as beginning now, so no wait is shortened. */
  goBack(now: number, begunAt: number): void {
    const begun = Math.max(0, begunAt - this.headStart - now);
    this.headStart += begun;
    this.setBack = { from: this.now, by: this.now - now, begun };
    this.now = now;
    this.move((timer) => -(timer.moved = Math.max(0, timer.since - now)));
  }

  /** A clock that jumps ahead by as much as it went back was behind, so the timers return to where they were. */
  goOn(now: number): void {
    const { setBack } = this;
    if (setBack && now >= setBack.from) {
      this.setBack = undefined;
      if (now - this.now >= setBack.by) {
        this.headStart -= setBack.begun;
        this.move(({ moved }) => moved);
      }
    }
    this.now = now;
  }

  takeDue(): Timer | undefined {
    if (this.heap.length === 0 || !((this.first?.due ?? Infinity) <= this.now)) return undefined;
    const timer = this.heap.pop()!;
    timer.execution.due = undefined;
    timer.execution.overdue = true;
    return timer;
  }

  private get first(): Timer | undefined {
    for (; this.heap.peek()?.execution.ended; this.stale--) this.heap.pop();
    return this.heap.peek();
  }

  private move(distanceOf: (timer: Timer) => number): void {
    const timers = this.heap.data.filter(({ execution }) => !execution.ended);
    this.stale = 0;
    this.heap = new TimerHeap();
    for (const timer of timers) {
      const distance = distanceOf(timer);
      timer.since += distance;
      // A wait until a time ends when the clock says that time, however the clock got there.
      const { node } = timer.execution;
      if (node.type !== 'wait' || node.until === undefined) timer.execution.due = timer.due += distance;
      this.heap.push(timer);
    }
  }
}

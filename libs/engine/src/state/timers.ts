import TinyQueue from 'tinyqueue';
import type { Execution } from './execution.js';

interface Timer {
  due: number;
  order: number;
  execution: Execution;
}

export class TimerHeap extends TinyQueue<Timer> {
  constructor() {
    super([], (a, b) => a.due - b.due || a.order - b.order);
  }
}

/** A run's timers, earliest first, and in order of setting where they tie. */
export class Timers {
  private readonly heap = new TimerHeap();
  private order = 0;

  set(execution: Execution, due: number): void {
    execution.due = due;
    execution.overdue = false;
    this.heap.push({ due, order: this.order++, execution });
  }

  get nextDue(): number | undefined {
    // A timer is left in the heap when its execution ends, and dropped once it comes to the top.
    while (this.heap.peek()?.execution.ended) this.heap.pop();
    return this.heap.peek()?.due;
  }

  takeDue(now: number): Execution | undefined {
    if (this.heap.length === 0 || !((this.nextDue ?? Infinity) <= now)) return undefined;
    const { execution } = this.heap.pop()!;
    execution.due = undefined;
    execution.overdue = true;
    return execution;
  }
}

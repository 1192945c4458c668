import TinyQueue from 'tinyqueue';
import type { Clock } from '#libs/runtime';

interface Alarm {
  at: number;
  order: number;
  ring: (() => void) | undefined;
}

/** A clock that stands still until it is told to go to its next alarm. */
export class VirtualClock implements Clock {
  readonly #alarms = new TinyQueue<Alarm>([], (a, b) => a.at - b.at || a.order - b.order);
  #order = 0;

  constructor(private time: number) {}

  now(): number {
    return this.time;
  }

  setAlarm(at: number, _holds: boolean, ring: () => void): () => void {
    const alarm: Alarm = { at, order: this.#order++, ring };
    this.#alarms.push(alarm);
    return () => (alarm.ring = undefined);
  }

  /** Rings the earliest alarm unless it is later than `limit`, and says whether it did. */
  advance(limit = Infinity): boolean {
    for (let next; (next = this.#alarms.peek()) && next.at <= limit;) {
      this.#alarms.pop();
      if (!next.ring) continue;
      this.time = Math.max(this.time, next.at);
      next.ring();
      return true;
    }
    return false;
  }
}

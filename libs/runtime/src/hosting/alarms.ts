import TinyQueue from 'tinyqueue';
import { CLOCK_SKEW_MS, type Clock } from '../clock.js';
import { rootOf } from '../run-id.js';

interface Alarm {
  id: string;
  due: number;
  holds: boolean;
}

const earliest = (a: Alarm, b: Alarm): number => a.due - b.due;

/** Keeps the time at which each run is next due, on one timer, so that a run needs no timer of its own and need not be in memory. */
export class Alarms {
  /** The roots of the runs that never keep the process alive. */
  readonly background = new Set<string>();
  readonly #alarms = new Map<string, Alarm>();
  /** The heap also holds alarms that have since been replaced. */
  #heap = new TinyQueue<Alarm>([], earliest);
  #holding = 0;
  /** The latest time at which an alarm was set. */
  #setAt = -Infinity;
  #timer: { due: number; holds: boolean; cancel: () => void } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly ring: (id: string) => void,
    /** A run that sleeps for longer than this loses its alarm. */
    private readonly sleepMsMax: number,
  ) {}

  /** An infinite `due` clears the alarm. With `holds`, the process stays alive for the alarm. */
  set(id: string, due: number, holds = false): void {
    holds &&= !this.isInBackground(id);
    const old = this.#alarms.get(id);
    if (old ? old.due === due && old.holds === holds : due === Infinity) return;
    if (old) this.#remove(old);
    if (due < Infinity) {
      const alarm = { id, due, holds };
      this.#alarms.set(id, alarm);
      this.#heap.push(alarm);
      this.#holding += Number(holds);
      this.#setAt = Math.max(this.#setAt, this.clock.now());
    }
    if (this.#heap.length > 2 * this.#alarms.size + 64)
      this.#heap = new TinyQueue([...this.#alarms.values()], earliest);
    this.#arm();
  }

  noteAsleep(id: string, due: number): void {
    if (due > this.clock.now() + this.sleepMsMax) this.set(id, Infinity);
  }

  isInBackground(id: string): boolean {
    return this.background.size > 0 && this.background.has(rootOf(id));
  }

  /** Sets the alarm unless an earlier one is set, and leaves alone whether the process stays alive for it. */
  setBy(id: string, due: number): void {
    const old = this.#alarms.get(id);
    this.set(id, Math.min(due, old?.due ?? due), old?.holds);
  }

  close(): void {
    this.#alarms.clear();
    this.#holding = 0;
    this.#arm();
  }

  #remove(alarm: Alarm): void {
    this.#alarms.delete(alarm.id);
    this.#holding -= Number(alarm.holds);
  }

  #next(): Alarm | undefined {
    for (let top; (top = this.#heap.peek()); this.#heap.pop()) if (this.#alarms.get(top.id) === top) return top;
    return undefined;
  }

  get #hasGoneBack(): boolean {
    return this.#setAt > this.clock.now() + CLOCK_SKEW_MS;
  }

  #arm(): void {
    const next = this.#next();
    const due = next && (this.#hasGoneBack ? 0 : next.due);
    const holds = this.#holding > 0;
    if (this.#timer?.due === due && this.#timer?.holds === holds) return;
    this.#timer?.cancel();
    this.#timer = due === undefined ? undefined : { due, holds, cancel: this.clock.setAlarm(due, holds, this.#fire) };
  }

  readonly #fire = (): void => {
    this.#timer = undefined;
    const doubt = this.clock.doubt?.();
    if (doubt) return void doubt.then(() => this.#arm());
    // Any alarm may have been set by the wrong time, and each run sets its own again when it has been told the right one.
    const ringsAll = this.#hasGoneBack;
    if (ringsAll) this.#setAt = -Infinity;
    const until = ringsAll ? Infinity : this.clock.now();
    for (let alarm; (alarm = this.#next()) && alarm.due <= until;) {
      this.#remove(alarm);
      this.ring(alarm.id);
    }
    this.#arm();
  };
}

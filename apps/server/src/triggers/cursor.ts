import { CheckpointedStream, CLOCK_SKEW_MS } from '#libs/runtime';

/** The times after `from`, up to and including `to`. */
type Span = { from: number; to: number };

type CursorEvent =
  | { type: 'schedule_reached'; at: number; run?: string }
  /** A server found that this time had gone by with nobody there to see it: after a stop, or by a wrong clock. */
  | ({ type: 'schedule_leapt' } & Span)
  | { type: 'schedule_rewound'; at: number };

type CursorState = { at?: number; run?: string; doubted?: number; began?: number; leaps: Span[]; early: Span[] };

/** How far one schedule's ticks have been dealt with, as all servers have stored it. */
export class Cursor extends CheckpointedStream<CursorEvent, CursorState> {
  at: number | undefined;
  /** The latest run that a tick has started. */
  run: string | undefined;
  /** Where it stood before a rewind that may have been due to a clock that was behind, and not one that had been ahead. */
  doubted = -Infinity;
  #began = Infinity;
  #leaps: Span[] = [];
  /** These times were passed before they had come. */
  #early: Span[] = [];

  /** How often a tick's time was passed early. */
  timesEarly(tick: number): number {
    return this.#early.filter(({ from, to }) => from < tick && tick <= to).length;
  }

  isAheadOf(now: number): boolean {
    return this.at !== undefined && this.at > now + CLOCK_SKEW_MS;
  }

  protected apply(event: CursorEvent): void {
    if (event.type === 'schedule_leapt') {
      this.#leaps.push(event);
    } else if (event.type === 'schedule_reached') {
      if (this.at === undefined) this.#began = event.at;
      if (event.at > (this.at ?? -Infinity)) this.run = event.run ?? this.run;
      this.at = Math.max(this.at ?? event.at, event.at);
    } else if (this.isAheadOf(event.at)) {
      this.#rewind(event.at, this.at!);
    }
  }

  protected save(): CursorState {
    const finite = (time: number): number | undefined => (Number.isFinite(time) ? time : undefined);
    const times = { at: this.at, doubted: finite(this.doubted), began: finite(this.#began) };
    return { ...times, run: this.run, leaps: this.#leaps, early: this.#early };
  }

  protected restore({ at, run, doubted = -Infinity, began = Infinity, leaps, early }: CursorState): void {
    [this.at, this.doubted, this.#began, this.#leaps, this.#early] = [at, doubted, began, leaps, early];
    this.run = run;
  }

  /** A time that the schedule has lived through tick by tick was real, so its ticks do not fire a second time. */
  #rewind(now: number, ahead: number): void {
    const leap = this.#leaps.find(({ from, to }) => from <= now + CLOCK_SKEW_MS && now < to);
    if (leap || now < this.#began) this.#early.push({ from: now, to: ahead });
    if (!leap) this.doubted = Math.max(this.doubted, ahead);
    this.#leaps = this.#leaps.filter(({ to }) => to <= now);
    this.#began = Math.min(this.#began, now);
    // Ticks that have really been missed since the leap are caught up as usual.
    this.at = Math.min(now, leap?.from ?? now);
  }
}

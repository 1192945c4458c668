export interface Clock {
  /** In milliseconds since 1970. */
  now(): number;
  /** Rings at a time, or earlier if that is far off. With `holds` it keeps the process alive. Gives its cancel. */
  setAlarm(at: number, holds: boolean, ring: () => void): () => void;
}

/** A timer does not count time spent suspended or follow the wall clock, so none is trusted for longer than this. */
const SLEEP_MS_MAX = 30_000;

export const systemClock: Clock = {
  now: Date.now,
  setAlarm(at, holds, ring) {
    const timer = setTimeout(ring, Math.min(Math.max(at - Date.now(), 0), SLEEP_MS_MAX));
    if (!holds) timer.unref();
    return () => clearTimeout(timer);
  },
};

import { setTimeout as sleep } from 'node:timers/promises';

export type Report = (error: Error) => void;

const PAUSE_MS = 500;
const REPEAT_MS = 30_000;

/** Ends early, and quietly, when the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Begins `work` again whenever it ends or fails, until the signal aborts. A fault that lasts is reported now and then. */
export async function persist(
  name: string,
  signal: AbortSignal,
  report: Report,
  work: () => Promise<void>,
  everyMs = 0,
): Promise<void> {
  for (let reportedAt = -Infinity; !signal.aborted;) {
    try {
      await work();
      await pause(everyMs, signal);
    } catch (error) {
      if (!signal.aborted && performance.now() - reportedAt > REPEAT_MS) {
        reportedAt = performance.now();
        report(new Error(`${name} failed, and will go on trying: ${(error as Error).message}`, { cause: error }));
      }
      await pause(PAUSE_MS, signal);
    }
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { HealthImplementation, type ServingStatus } from 'grpc-health-check';
import { PACKAGE } from './codec.js';

/** The empty name stands for the whole server. */
const SERVICES = ['', `${PACKAGE}.Eddy`];
const LOOK_MS = 1000;
/** A store that takes longer than this to answer counts as down. */
const PATIENCE_MS = 5000;

/** Serves `grpc.health.v1` from a probe that runs each second, so that callers without a key cause no reads. */
export function healthOf(probe: () => Promise<unknown>, stopping: AbortSignal): HealthImplementation {
  const health = new HealthImplementation();
  let shown: ServingStatus | undefined;
  const show = (isUp: boolean): void => {
    const status = isUp && !stopping.aborted ? 'SERVING' : 'NOT_SERVING';
    if (status !== shown) for (const service of SERVICES) health.setStatus(service, (shown = status));
  };
  const watch = async (): Promise<void> => {
    while (await sleep(LOOK_MS, true, { signal: stopping, ref: false }).catch(() => false)) {
      const timer = setTimeout(show, PATIENCE_MS, false).unref();
      show(
        await probe().then(
          () => true,
          () => false,
        ),
      );
      clearTimeout(timer);
    }
  };
  show(true);
  stopping.addEventListener('abort', () => show(false));
  void watch();
  return health;
}

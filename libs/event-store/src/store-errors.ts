import { StoreError } from './event-store.js';

/** `place` is a path, or a URL without its credentials. */
export function unusable(place: string, reason: string, transient = false, cause?: unknown): StoreError {
  return new StoreError(`Cannot use the store at ${place}: ${reason}.`, transient, { cause });
}

export function newerFormat(place: string, format: number, known: number): StoreError {
  return unusable(place, `a newer Eddy wrote it in format ${format}, and this one reads ${known}. Upgrade Eddy`);
}

export function notJson(stream: string, cause: unknown): StoreError {
  return new StoreError(`The events for ${stream} are not JSON: ${(cause as Error).message}.`, false, { cause });
}

import { jsonBytes, measure, type Json } from '#libs/json';
import type { Readings, RunStarted, WaitingEntry } from '../events.js';

/**
 * About the length of a value as JSON. It is always finite, although the engine's own wrapping, such as a loop's
 * `results`, may take a value past the depth that `measure` gives up at.
 */
export function sizeOf(value: Json | undefined): number {
  if (value === undefined || value === null) return 0;
  const size = measure(value);
  return size < Infinity ? size : jsonBytes(value);
}

export function sizeOfReadings({ vars, previous }: Readings): number {
  return sizeOf(vars) + sizeOf(previous);
}

export function sizeOfStart(start: RunStarted): number {
  return sizeOf(start.inputs) + sizeOf(start.request) + sizeOfReadings(start);
}

export function sizeOfWaiting(entry: WaitingEntry | undefined): number {
  if (!entry) return 0;
  return entry.key.length + ('prompt' in entry ? entry.prompt : 'event' in entry ? entry.correlation : '').length;
}

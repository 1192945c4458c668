import { useState } from 'react';
import type { Json } from '#libs/json';
import { session } from '../shell/session.js';

const kept = new Map<string, Json | undefined>();
session.subscribe(() => kept.clear());

/** Holds what was typed for one request, even while its form is off the page. `forget` is for once it has been sent. */
export function useKept(
  runId: string,
  key: string,
  first?: Json,
): [value: Json | undefined, setValue: (value: Json | undefined) => void, forget: () => void] {
  const name = JSON.stringify([runId, key]);
  const [value, setValue] = useState(kept.has(name) ? kept.get(name) : first);
  function keep(typed: Json | undefined): void {
    kept.set(name, typed);
    setValue(typed);
  }
  return [value, keep, () => void kept.delete(name)];
}

import type { ListedStep } from '#libs/client';
import { getKey, type Json, type JsonObject } from '#libs/json';

export interface Difference {
  path: string;
  left: Json | undefined;
  right: Json | undefined;
}

/** A pair holds the executions that two runs made at the same place. */
export interface Pair {
  place: string;
  left?: ListedStep;
  right?: ListedStep;
  differences: Difference[];
}

const DIFFERENCES_MAX = 20;

/** Gives the first few innermost values at which two values differ. */
export function differencesOf(
  left: Json | undefined,
  right: Json | undefined,
  path = '',
  found: Difference[] = [],
): Difference[] {
  if (found.length >= DIFFERENCES_MAX) return found;
  if (!isNested(left) || !isNested(right) || Array.isArray(left) !== Array.isArray(right)) {
    if (left !== right) found.push({ path, left, right });
    return found;
  }
  for (const key of new Set([...Object.keys(left), ...Object.keys(right)])) {
    const inner = Array.isArray(left) ? `${path}[${key}]` : path ? `${path}.${key}` : key;
    differencesOf(getKey(left as JsonObject, key), getKey(right as JsonObject, key), inner, found);
  }
  return found;
}

/**
 * Pairs executions by place, since keys count across iterations. The pairs are in the left run's order, and an
 * execution that only the right run has follows its predecessor.
 */
export function pairUp(left: ListedStep[], right: ListedStep[]): Pair[] {
  const [ours, theirs] = [byPlace(left), byPlace(right)];
  const following = new Map<string | undefined, string[]>([[undefined, []]]);
  let last: string | undefined;
  for (const place of theirs.keys()) {
    if (ours.has(place)) following.set((last = place), []);
    else following.get(last)!.push(place);
  }
  const places = [
    ...following.get(undefined)!,
    ...[...ours.keys()].flatMap((place) => [place, ...(following.get(place) ?? [])]),
  ];
  return places.map((place) => {
    const [a, b] = [ours.get(place), theirs.get(place)];
    return { place, left: a, right: b, differences: a && b ? differencesOf(resultOf(a), resultOf(b)) : [] };
  });
}

export function differs({ left, right, differences }: Pair): boolean {
  return !left || !right || differences.length > 0;
}

function byPlace(steps: ListedStep[]): Map<string, ListedStep> {
  const placeOf = new Map<string | null, string>();
  const visits = new Map<string, number>();
  return new Map(
    steps.map((step) => {
      const { key, within, iteration_path } = step;
      const site = `${placeOf.get(within) ?? ''}/${iteration_path.at(-1) ?? ''}/${key.replace(/#\d+/, '')}`;
      visits.set(site, (visits.get(site) ?? 0) + 1);
      placeOf.set(key, `${site}#${visits.get(site)}`);
      return [placeOf.get(key)!, step];
    }),
  );
}

/** The start node's output is ignored. It is the request, which always differs and adds nothing to the inputs. */
function resultOf({ type, status, outcome, output, error }: ListedStep): JsonObject {
  return { status, outcome, error: error?.message ?? null, output: type === 'start' ? null : output };
}

function isNested(value: Json | undefined): value is JsonObject | Json[] {
  return typeof value === 'object' && value !== null;
}

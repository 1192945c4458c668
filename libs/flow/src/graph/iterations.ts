import { iterationNames } from '../scope.js';
import type { Region, Vertex } from './graph.js';

const namesByRegion = new WeakMap<Region, ReadonlyMap<string, { head: Vertex }>>();

/** Gives the names that only the loops round a region put in scope, each with its loop. */
export function iterationNamesIn(region: Region): ReadonlyMap<string, { head: Vertex }> {
  let names = namesByRegion.get(region);
  if (names === undefined) {
    const heads = region.stack.flatMap(({ head }) =>
      head ? [{ id: head.node, type: head.type, as: aliasOf(head), head }] : [],
    );
    namesByRegion.set(region, (names = iterationNames(heads.reverse())));
  }
  return names;
}

export function aliasOf(head: Vertex): string | undefined {
  const { fields } = head;
  return fields?.type === 'loop' || fields?.type === 'foreach' ? fields.as : undefined;
}

export function modeOf({ fields }: Vertex): string | undefined {
  return fields?.type === 'loop' ? fields.loop_mode : fields?.type === 'foreach' ? 'for_each' : undefined;
}

/** A `while` or `until` loop has no count, and its iterations see the results of earlier ones. */
export function isOpenLoop(head: Vertex | undefined): boolean {
  return head !== undefined && (modeOf(head) === 'while' || modeOf(head) === 'until');
}

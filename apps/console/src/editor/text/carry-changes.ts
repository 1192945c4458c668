import { diffArrays } from 'diff';

/** A hunk's lines replace the base's lines from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** The time to compare two texts grows with the square of the lines that differ. */
const CHANGED_LINES_MAX = 4000;

/** Makes the changes from `base` to `ours` in `theirs`, which is the same text as it was typed. */
export function carryChanges(base: string, ours: string, theirs: string): string | undefined {
  const lines = base.split('\n');
  const [own, other] = [hunksOf(lines, ours), hunksOf(lines, theirs)];
  if (!own || !other) return undefined;
  const isOwn = new Set(own);
  const kept: Hunk[] = [];
  for (const cluster of clustersOf([...own, ...other])) {
    const mine = cluster.filter((hunk) => isOwn.has(hunk));
    const yours = cluster.filter((hunk) => !isOwn.has(hunk));
    kept.push(...(mine.length > 0 ? mine : yours));
  }
  const parts = kept.map(({ start, lines: added }, index) => [lines.slice(kept[index - 1]?.end ?? 0, start), added]);
  return [parts, lines.slice(kept.at(-1)?.end ?? 0)].flat(3).join('\n');
}

function hunksOf(base: string[], changed: string): Hunk[] | undefined {
  const changes = diffArrays(base, changed.split('\n'), { maxEditLength: CHANGED_LINES_MAX });
  if (!changes) return undefined;
  const hunks: Hunk[] = [];
  let line = 0;
  for (const { added, removed, value } of changes) {
    if ((added || removed) && hunks.at(-1)?.end !== line) hunks.push({ start: line, end: line, lines: [] });
    if (added) hunks.at(-1)!.lines = value;
    else line += value.length;
    if (removed) hunks.at(-1)!.end = line;
  }
  // Lines that were replaced one for one are taken singly, so that a clash on one spares its neighbours.
  return hunks.flatMap(({ start, end, lines }) =>
    lines.length === end - start
      ? lines.map((text, index) => ({ start: start + index, end: start + index + 1, lines: [text] }))
      : { start, end, lines },
  );
}

function clustersOf(hunks: Hunk[]): Hunk[][] {
  const clusters: Hunk[][] = [];
  let end = -1;
  for (const hunk of hunks.sort((a, b) => a.start - b.start || a.end - b.end)) {
    const insertsAtSamePlace = hunk.end === end && clusters.at(-1)!.at(-1)!.start === end;
    if (hunk.start < end || insertsAtSamePlace) clusters.at(-1)!.push(hunk);
    else clusters.push([hunk]);
    end = Math.max(end, hunk.end);
  }
  return clusters;
}

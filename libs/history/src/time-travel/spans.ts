/** A span of time, in milliseconds since the run began. */
export type Span = [from: number, to: number];

export function lengthOf([from, to]: Span): number {
  return to - from;
}

/** Joins the new span with the latest ones that it touches, so that a busy loop keeps few. */
export function addSpan(spans: Span[], [from, to]: Span): void {
  for (let last = spans.at(-1); last && last[1] >= from && last[0] <= to; last = spans.at(-1)) {
    [from, to] = [Math.min(from, last[0]), Math.max(to, last[1])];
    spans.pop();
  }
  spans.push([from, to]);
}

/** Gives the parts of a span that none of `spans` covers, in order. */
export function gapsIn([from, to]: Span, spans: Span[]): Span[] {
  const gaps: Span[] = [];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= to || end <= start) continue;
    if (start > from) gaps.push([from, start]);
    from = Math.max(from, end);
  }
  if (to > from) gaps.push([from, to]);
  return gaps;
}

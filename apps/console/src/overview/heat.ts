import type { Outline } from '#libs/flow';
import type { NodeStats } from '#libs/history';
import type { Decoration, Decorations } from '../canvas/flow-canvas.js';
import { duration, numeral } from '../runs/words.js';

interface Measure {
  name: string;
  tone: 'warning' | 'danger';
  of: (stats: NodeStats) => number;
  words: (stats: NodeStats) => string;
}

export const MEASURES = {
  mean: { name: 'Mean time', tone: 'warning', of: ({ mean_ms }) => mean_ms, words: ({ mean_ms }) => duration(mean_ms) },
  p95: { name: 'Slowest 5%', tone: 'warning', of: ({ p95_ms }) => p95_ms, words: ({ p95_ms }) => duration(p95_ms) },
  failures: {
    name: 'Failures',
    tone: 'danger',
    of: ({ failed }) => failed,
    words: ({ failed, count }) => `${numeral(failed)} of ${numeral(count)} failed`,
  },
} satisfies Record<string, Measure>;

export type MeasureName = keyof typeof MEASURES;

export const HOTTEST = 4;

/** A loop's time and failures are those of its body, so a loop shows its figure and takes no colour. */
export function heatOf({ nodes }: Outline, stats: NodeStats[], measure: Measure): Decorations {
  const byNode = new Map(stats.map((one) => [one.node, one]));
  const coloured = nodes.filter(({ id, type }) => byNode.has(id) && type !== 'loop' && type !== 'foreach');
  const values = new Map(coloured.map(({ id }) => [id, measure.of(byNode.get(id)!)]));
  const most = Math.max(1, ...values.values());
  return new Map(
    nodes.map(({ id, type }): [string, Decoration] => {
      const own = byNode.get(id);
      // These nodes have no outcome, and so are never counted.
      if (!own) return [id, { dimmed: !['start', 'end', 'loop_end'].includes(type ?? '') }];
      // The square root keeps the second and third hottest apart from the cold.
      const heat = Math.round(HOTTEST * Math.sqrt((values.get(id) ?? 0) / most));
      const hasFailed = measure.tone === 'danger' && (values.get(id) ?? 0) > 0;
      return [id, { badge: measure.words(own), heat: hasFailed ? Math.max(1, heat) : heat }];
    }),
  );
}

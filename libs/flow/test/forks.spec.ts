import fc from 'fast-check';
import { found, sketch } from './support.js';

const IDS = ['split', 'a', 'b', 'c', 'd', 'meet', 'f1', 'f2'];

/** The rules for one fork at the root, by plain searches. */
function expected(edges: [string, string][]): string[] {
  const reach = (seeds: string[], avoid: string[]) => {
    const seen = new Set(seeds.filter((id) => !avoid.includes(id)));
    for (const id of seen) for (const [from, to] of edges) if (from === id && !avoid.includes(to)) seen.add(to);
    return seen;
  };
  const targets = (id: string) => edges.filter(([from]) => from === id).map(([, to]) => to);
  const all = reach(['start'], []);
  const branches = targets('split').map((first) => reach([first], ['split', 'meet']));
  const isShared = (head: string) => branches.filter((branch) => branch.has(head)).length > 1;
  const isBypassed = all.has('meet') && reach(['start', ...targets('meet')], ['split']).has('meet');
  return [...(['f1', 'f2'].some(isShared) ? ['concurrent_loop_entry'] : []), ...(isBypassed ? ['fork_pairing'] : [])];
}

it('the quick checks of a fork agree with plain searches', () => {
  const id = fc.constantFrom(...IDS);
  const edge = fc.tuple(fc.oneof(fc.constant('split'), id, id), id);
  const graphs = fc.uniqueArray(edge, { selector: String, minLength: 4, maxLength: 12 });
  const property = fc.property(graphs, (list) => {
    const edges: [string, string][] = [['start', 'split'], ...list];
    const written = edges.map(([from, to]) => `${from}${from.startsWith('f') ? '.done' : ''} -> ${to}`);
    const codes = found(sketch(`${written}, f1.loop -> w1 -> f1, f2.loop -> w2 -> f2`)).map((d) => d.split(' ')[0]!);
    expect([...new Set(codes)].filter((code) => /^(concurrent|fork)/.test(code))).toEqual(expected(edges));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it.each([
  ['any', 'split -> watch -> meet, split -> a -> meet', ['monitor_wins watch']],
  ['any', 'split -> watch -> note -> meet, split -> a -> meet', ['monitor_wins watch']],
  ['any', 'split -> watch -> b -> meet, split -> a -> meet', []],
  ['any', 'split -> watch, split -> a -> meet', []],
  ['all', 'split -> watch -> meet, split -> a -> meet', []],
])('a monitor and a join of %s: %s gives %j', (mode, edges, diagnostics) => {
  const note = { type: 'set_vars', assignments: [{ name: 'n', expr: '1' }] };
  const fields = {
    watch: { until_join: { every_seconds: 1 } },
    meet: { mode },
    ...(edges.includes('note') && { note }),
  };
  expect(found(sketch(`start -> split, ${edges}`, fields))).toEqual(diagnostics);
});

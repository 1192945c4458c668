import fc from 'fast-check';
import { stringify } from 'yaml';
import { DIAGNOSTIC_CODES, END, toMermaid, type Plan } from '#libs/flow';
import { acceptanceCases, compile, sketch } from './support.js';

const flows = acceptanceCases().flatMap(({ flow }) => (typeof flow === 'object' ? [flow] : []));
const params = { seed: 1, numRuns: 1500 };

function expectAVerdict(source: any) {
  const { ok, bundle, diagnostics, estimate } = compile(source);
  expect([ok, bundle !== undefined]).toEqual(Array(2).fill(diagnostics.every((d) => d.severity === 'warning')));
  expect(diagnostics.filter(({ code }) => !DIAGNOSTIC_CODES.includes(code as never))).toEqual([]);
  expect(Number.isSafeInteger(estimate)).toBe(true);
  if (bundle) expectSoundEdges(bundle.plans[bundle.entry]!);
}

/** What the engine relies on: an edge stays in its body, returns to its own foreach, or leaves only loops. */
function expectSoundEdges(plan: Plan) {
  const nodes = new Map(plan.nodes.map((node) => [node.id, node]));
  for (const node of plan.nodes) {
    if ('body' in node) expect(node.body.map((id) => nodes.get(id)!.owner)).toEqual(node.body.map(() => node.id));
    for (const target of Object.values(node.edges).flat()) {
      if (target === node.owner && nodes.get(target)!.type === 'foreach') continue;
      const landing = target === END ? null : nodes.get(target)!.owner;
      for (let owner = node.owner; owner !== landing; owner = nodes.get(owner!)!.owner) {
        expect([nodes.get(owner!)?.type, owner === target]).toEqual(['loop', false]);
      }
    }
  }
  expect(toMermaid(plan)).not.toContain('undefined');
}

describe('any source gets a verdict', () => {
  it('any value or text', () => {
    const anything = fc.anything({ withBigInt: true, withDate: true, withMap: true, withSparseArray: true });
    fc.assert(fc.property(fc.oneof(anything, fc.string({ unit: 'binary' })), expectAVerdict), params);
  });

  it('a flow with one value replaced', () => {
    const value = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(undefined, 'start', 'END', 'loop', 'l', 'a'));
    const property = fc.property(fc.constantFrom(...flows), fc.nat(), value, (flow, pick, replacement) => {
      let [count, index] = [0, 0];
      JSON.stringify(flow, (_, part) => (count++, part));
      expectAVerdict(JSON.stringify(flow, (_, part) => (index++ === pick % count ? replacement : part)) ?? '');
    });
    fc.assert(property, params);
  });

  it("a flow's text with a slip in it", () => {
    const slip = fc.string({ unit: fc.constantFrom(...'{}[]:,-&*!|>"\'#%?\t\n a1'), maxLength: 3 });
    const property = fc.property(fc.constantFrom(...flows), fc.nat(), slip, (flow, pick, typed) => {
      const text = stringify(flow);
      const at = pick % text.length;
      expectAVerdict(text.slice(0, at) + typed + text.slice(at + 1));
    });
    fc.assert(property, { ...params, numRuns: 500 });
  });

  it('a sound graph with edges added', () => {
    const base = `start -> l1, l1.iterate -> split -> a -> meet, split -> l2, l2.iterate -> b -> l2_end, l2.done -> meet,
      meet -> f, f.loop -> c -> l3, l3.iterate -> d -> l3_end, l3.done -> f, f.done -> l1_end, l1.done -> e`;
    const sources = 'start split meet.failure a.no b.no c.no d.no e l1.iterate l2.done l3.done f.loop f.done';
    const targets = [END, 'stop', 'x', ...sketch(base).nodes.map(({ id }) => id)];
    const edge = fc.tuple(fc.constantFrom('x', ...sources.split(' ')), fc.constantFrom(...targets));
    const property = fc.property(fc.array(edge, { maxLength: 3 }), (added) =>
      expectAVerdict(sketch([base, ...added.map((ends) => ends.join(' -> '))].join())),
    );
    fc.assert(property, params);
  });

  it('a flow with more faults than are reported', () => {
    const unknown = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`key${n}`, n]));
    for (const flow of flows.slice(0, 20)) expectAVerdict({ ...flow, ...unknown });
    expect(compile({ ...sketch('start -> a'), ...unknown }).diagnostics).toHaveLength(1000);
  });

  it('an object that holds itself or doubles without end', () => {
    const cyclic: any = {};
    cyclic.nodes = [cyclic];
    let doubled: unknown[] = ['x'.repeat(1000)];
    for (let level = 0; level < 60; level++) doubled = [doubled, doubled];
    for (const source of [cyclic, doubled]) expect(compile(source).diagnostics).toMatchObject([{ code: 'syntax' }]);
  });
});

describe('20,000 nodes do not overflow the stack', () => {
  const repeat = (count: number, edges: (n: number) => string) => Array.from({ length: count }, (_, n) => edges(n));
  const errorsOf = (edges: string) =>
    compile(sketch(edges, {}, { max_total_node_executions: 10_000_000 }))
      .diagnostics.filter(({ severity }) => severity === 'error')
      .map(({ code }) => code);

  it('in a ring', () => {
    expect(errorsOf(`start -> a0, ${repeat(20_000, (n) => `a${n} -> a${(n + 1) % 20_000}`)}`)).toEqual([]);
  });

  it('in nested forks', () => {
    const nest = repeat(10_000, (n) => `split${n} -> split${n + 1}, split${n} -> meet${n}, meet${n + 1} -> meet${n}`);
    expect(errorsOf(`start -> f, f.loop -> split0, ${nest}, split10000 -> meet10000, meet0 -> f`)).toEqual([]);
  });

  it('in nested loops, which are refused', () => {
    const nest = repeat(10_000, (n) => `l${n}.iterate -> l${n + 1}, l${n + 1}.done -> l${n}_end`);
    expect(errorsOf(`start -> l0, ${nest}, l10000.iterate -> a -> l10000_end`)).toEqual(['schema', 'budget_exceeded']);
  });
});

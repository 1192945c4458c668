import fc from 'fast-check';
import { checkInputs } from '#libs/flow';
import { compile, found, planOf } from './support.js';

type Edge = { when?: object; goto: string; max_iterations?: number; on_max?: string };
const flag = { verdict: 'flag' };
const pipelineOf = (next: Edge[][]) => ({
  pipeline: next.map((edges, index) => ({ id: `s${index}`, service: 'tox', next: edges })),
  options: { max_steps: 1000 },
});

/** Tries every run: each condition may hold or not. */
function bruteForce(next: Edge[][]): number {
  const all = next.flat();
  const known = new Map<string, number>();
  function from(index: number, used: number[]): number {
    if (!(index < next.length)) return 0;
    const key = `${index} ${used}`;
    if (!known.has(key)) known.set(key, 1 + Math.max(0, ...options(index, used)));
    return known.get(key)!;
  }
  function* options(index: number, used: number[]) {
    for (const edge of next[index]!) {
      const place = all.indexOf(edge);
      const isSpent = used[place] === edge.max_iterations;
      if (isSpent && edge.on_max !== 'halt') continue;
      const after = edge.max_iterations ? used.with(place, used[place]! + 1) : used;
      if (!isSpent) yield from(Number(edge.goto.slice(1)), after);
      if (!edge.when) return;
    }
    yield from(index + 1, used);
  }
  return from(0, Array(all.length).fill(0));
}

describe('a pipeline', () => {
  it('compiles to steps that route', () => {
    const next = [{ when: flag, goto: 'tox', max_iterations: 2 }, { goto: 'end' }];
    const plan = planOf({ pipeline: [{ service: 'tox', params: { a: '{{' }, next }, { service: 'intent' }] });
    expect(plan).toMatchObject({ entry: 'tox', budget: 100, max_ms: 30_000, pipeline: {} });
    expect(plan.nodes).toMatchObject([
      { id: 'tox', type: 'step', trigger_limit: 0, params: { a: '{{' }, edges: { success: ['intent'] } },
      { id: 'intent', timeout_seconds: 120, retry: { attempts: 1 }, edges: { success: ['END'] }, stage: { next: [] } },
    ]);
    expect((plan.nodes[0] as any).stage.next).toEqual([
      { when: flag, goto: 'tox', target: 'tox', max_iterations: 2, on_max: 'skip' },
      { when: null, goto: 'end', target: 'END', on_max: 'skip' },
    ]);
  });

  it.each<[object[], string[]]>([
    [[], ['schema']],
    [[{ service: 'tox' }, { service: 'tox' }], ['duplicate_id tox']],
    [[{ id: 'end', service: 'tox' }], ['schema end']],
    [[{ service: 'tox', stop_if: { path: 'a' } }], ['schema tox']],
    [[{ service: 'tox', next: [{ goto: 'tox', max_iterations: 1001 }] }], ['schema tox']],
    [[{ service: 'tox', next: [{ when: flag, goto: 'tox' }] }], ['unbounded_cycle tox']],
    [[{ service: 'speak' }, { service: 'echo' }, { service: 'tox' }], ['type_mismatch tox']],
    [[{ service: 'speak', next: [{ goto: 'end' }] }, { service: 'tox' }], []],
    [[{ service: 'speak' }, { service: 'nope' }, { service: 'tox' }], ['unknown_handler nope']],
  ])('%j gives %j', (pipeline, codes) => expect(found({ pipeline })).toEqual(codes));

  it('is known by a misspelt key', () => {
    expect(compile({ pipline: [] }).diagnostics).toMatchObject([{ message: expect.stringContaining('"pipeline"?') }]);
  });

  it('takes its payload as its inputs', () => {
    const pipeline = [{ service: 'echo' }, { service: 'tox' }];
    const [input, other] = ['a', 'b'].map((value) => ({ type: 'text', value }));
    const plan = planOf({ input, pipeline });
    expect([checkInputs(plan, undefined), checkInputs(plan, other)]).toEqual([{ inputs: input }, { inputs: other }]);
    const refusal = (code: string, node: string | null) => ({ diagnostics: [{ code, node }] });
    expect(checkInputs(plan, { type: 'audio', value: '' })).toMatchObject(refusal('type_mismatch', 'tox'));
    expect(checkInputs(plan, { value: '' })).toMatchObject(refusal('invalid_input', null));
    expect(checkInputs(planOf({ pipeline }), {})).toHaveProperty('diagnostics');
  });
});

describe('worst_case_steps', () => {
  const place = fc.nat(5);
  const limit = fc.integer({ min: 1, max: 3 });
  const onMax = fc.constantFrom('skip', 'halt');

  it('is never below the truth', () => {
    const edge = fc.record(
      { goto: place.map((n) => `s${n}`), when: fc.constant(flag), max_iterations: limit, on_max: onMax },
      { requiredKeys: ['goto'] },
    );
    const property = fc.property(fc.array(fc.array(edge, { maxLength: 2 }), { minLength: 6, maxLength: 6 }), (next) => {
      const worst = compile(pipelineOf(next)).worst_case_steps;
      fc.pre(worst !== undefined);
      expect(worst).toBeGreaterThanOrEqual(bruteForce(next));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('is exact for loops in sequence or nested', () => {
    const loops = fc.array(fc.tuple(place, place, limit, onMax, fc.boolean()), { maxLength: 5 });
    const property = fc.property(loops, (list) => {
      const next: Edge[][] = Array.from({ length: 6 }, () => []);
      for (const [a, b, max_iterations, on_max, isCertain] of list) {
        const when = isCertain && on_max === 'skip' ? undefined : flag;
        next[Math.max(a, b)]!.push({ when, goto: `s${Math.min(a, b)}`, max_iterations, on_max });
      }
      expect(compile(pipelineOf(next)).worst_case_steps).toBe(bruteForce(next));
    });
    fc.assert(property, { seed: 2, numRuns: 400 });
  });

  it('counts only the longer of two loops that exclude each other', () => {
    const lap = (goto: string, max_iterations: number) => [{ when: flag, goto, max_iterations }, { goto: 'end' }];
    expect(compile(pipelineOf([[{ when: flag, goto: 's2' }], lap('s1', 5), lap('s2', 9)])).worst_case_steps).toBe(11);
  });

  it('is exact for 300 loops that each begin where the last one ends', () => {
    const next = Array.from({ length: 300 }, (_, n) => [{ when: flag, goto: `s${n}`, max_iterations: 1 }]);
    expect(compile(pipelineOf([[], ...next])).worst_case_steps).toBe(901);
  });

  it('holds for a knot too big to solve', () => {
    const next = Array.from({ length: 3000 }, () => [{ when: flag, goto: 's0', max_iterations: 1 }]);
    expect(compile(pipelineOf(next)).worst_case_steps).toBeGreaterThanOrEqual((3000 * 3001) / 2 + 3000);
  });
});

it.each([
  ['{{ inputs.type }} {{ vars.region }}', []],
  ['{{ inputs. }}', ['bad_expression']],
  ["{{ secret('A') }}", ['banned_helper']],
  ['{{ steps.s0 }}', ['out_of_scope']],
])('checks the concurrency key %s', (key, codes) => {
  expect(found({ ...pipelineOf([[]]), concurrency: { key } })).toEqual(codes);
});

import fc from 'fast-check';

export const handlers = {
  work: ({ throws, ...params }: any) => {
    if (throws) throw new Error('no');
    return params;
  },
  route: { outcomes: ['left', 'right'], run: ({ to }: any, ctx: any) => ctx.outcome(to, {}) },
};

const one = fc.constantFrom;
const condition = one('true', 'false', 'run.vars.n is even', 'run.vars.n > 1', 'true', 'false', 'run.vars.n.absent');

/** Entries that may stand at a place. Only the last of a list may end every path. */
function entries(depth: number, place: 'root' | 'loop' | 'fork', minLength = 0): fc.Arbitrary<object[]> {
  const ending = [fc.record({ fail: one('at {{ run.vars.n }}') }) as fc.Arbitrary<object>];
  if (place === 'root') ending.push(fc.record({ end: one('ok', 'early') }));
  const kinds: fc.Arbitrary<object>[] = [
    fc.record({ step: one('work'), params: fc.record({ v: one('{{ run.vars.n }}') }) }),
    fc.record({ step: one('work'), compensate: fc.record({ handler: one('work') }) }),
    fc.record({ set: fc.record({ n: one(1, 2) }) }),
    fc.record({ wait: one(1, 60) }),
    fc.record({ wait_until: one('2000-01-01T00:00:30Z') }),
  ];
  if (place === 'loop') kinds.push(fc.record({ break_if: condition }));
  if (depth > 0) {
    const lane = entries(depth - 1, place);
    const lanes = (...outcomes: string[]) => fc.dictionary(one(...outcomes), lane, { noNullPrototype: true });
    const loop = { do: entries(depth - 1, 'loop', 1), on_body_failure: one('fail', 'continue', 'break') };
    const wide = { ...loop, max_parallel_iterations: one(1, 3), collect: one('loop.index') };
    const open = { ...loop, max_iterations: one(1, 3), on: lanes('done', 'max_iterations') };
    const branches = fc.array(entries(depth - 1, 'fork', 1), { minLength: 1, maxLength: 3 });
    const onFailure = one('wait', 'fail_fast', 'ignore_failures');
    kinds.push(
      fc.record({ step: one('work'), params: fc.record({ throws: fc.boolean() }), on: lanes('success', 'failure') }),
      fc.record({ step: one('route'), params: fc.record({ to: one('left', 'right') }), on: lanes('left', '*') }),
      fc.record({ approval: one('Go?'), timeout_seconds: one(5), on: lanes('expired', 'approved') }),
      fc.record({ wait_event: one('paid'), timeout_seconds: one(5), on: lanes('expired') }),
      fc.record({ subflow: one('child'), on: lanes('odd', 'failure') }),
      fc.record({ for_each: one<unknown>([], [1, 2], 'range(2)'), as: one('item'), ...wide }),
      fc.record({ repeat: one(0, 2), ...wide }),
      fc.record({ while: one('loop.index < 2'), ...open }),
      fc.record({ until: one('loop.index >= 2'), ...open }),
      fc.record({ fork: branches, mode: one('all', 'any'), on_failure: onFailure, on: lanes('failure') }),
      fc.record({ branch: fc.array(fc.record({ when: condition, then: lane }), { minLength: 1, maxLength: 2 }) }),
    );
  }
  const guarded = (entry: fc.Arbitrary<object>) =>
    fc.tuple(entry, condition).map(([own, when]) => ({ ...own, if: when }));
  const plain = fc.oneof(...kinds);
  const choices = [plain, plain, plain, guarded(fc.oneof(plain, plain, plain, ...ending))];
  const last = [...ending];
  if (depth > 0) {
    const lane = entries(depth - 1, place);
    last.push(fc.record({ if: condition, then: lane, else: lane }), fc.record({ if: condition, then: lane }));
  }
  return fc
    .tuple(fc.array(fc.oneof(...choices), { minLength, maxLength: 3 }), fc.option(fc.oneof(...last), { freq: 2 }))
    .map(([list, end]) => (end ? [...list, end] : list));
}

/** Puts a guard on each entry that has lanes, so that a path always leads past it. */
function passable(value: any): any {
  if (Array.isArray(value)) return value.map(passable);
  if (typeof value !== 'object') return value;
  const copy = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, passable(inner)]));
  return Object.keys(value.on ?? {}).length > 0 || 'branch' in value ? { if: 'true', ...copy } : copy;
}

/** The generated flows call these. */
export const flows = { child: { do: [{ end: 'odd' }] } };

export const nestedFlows: fc.Arbitrary<any> = entries(3, 'root', 2).map((list) => ({
  state: { n: { reducer: 'add' } },
  do: passable(list),
}));

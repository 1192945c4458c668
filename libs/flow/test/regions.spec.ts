import { found, nodesOf, sketch } from './support.js';

const BRANCHES = 'split -> a, split -> b';
const PAIR = `${BRANCHES}, a -> meet, b -> meet`;

function table(rows: [name: string, edges: string, diagnostics: string[], fields?: Record<string, object>][]) {
  it.each(rows.map(([name, ...rest]) => [name, rest] as const))('%s', (_, [edges, diagnostics, fields]) => {
    expect(found(sketch(edges, fields))).toEqual(diagnostics);
  });
}

describe('foreach ownership', () => {
  // prettier-ignore
  table([
    ['a closed cycle at the root', 'start -> a -> b -> a', ['cycle a']],
    ['a cycle at the root with an exit', 'start -> a -> b, b.again -> a, b -> END', ['cycle a']],
    ['a cycle in a body with a return', 'start -> f, f.loop -> a, a.again -> a, a.yes -> f', ['cycle a']],
    ['entry from outside', 'start -> a, a.yes -> f, a.no -> b, f.loop -> b -> f', ['region_conflict b']],
    ['an escape', 'start -> f, f.loop -> b -> after, f.done -> after', ['region_conflict after']],
    ['a nested return', 'start -> f1, f1.loop -> f2, f2.loop -> w -> f2, f2.done -> t -> f1, f1.done -> z', []],
    ['skipping an inner owner', 'start -> f1, f1.loop -> f2, f2.loop -> w -> f1', ['non_local_return w']],
    ['a sibling body', 'start -> f1, f1.loop -> b1 -> b2 -> f1, f1.done -> f2, f2.loop -> b2', ['region_conflict b2']],
    ['an empty body', 'start -> f, f.loop -> f', ['empty_body f']],
    ['conditional returns', 'start -> f, f.loop -> c, c.yes -> w -> f, c.no -> f', []],
    ['a closed cycle in a body', 'start -> f, f.loop -> a -> b -> a', ['cycle a', 'no_return a', 'no_return b']],
    ['detached nodes', 'start -> w -> END, a -> b -> a', ['unreachable a', 'unreachable b']],
    ['entering again', 'start -> g, g.yes -> f, f.loop -> w -> f, f.done -> g, g.no -> END', ['cycle g']],
    ['an approval in a body', 'start -> f, f.loop -> ask, ask.approved -> w -> f', [], { ask: { type: 'approval' } }],
    ['a fork that gathers', `start -> f, f.loop -> split, ${PAIR}, meet -> f`, []],
    ['a fork that does not', `start -> f, f.loop -> split, ${BRANCHES}, a -> f, b -> f`, ['fork_pairing split']],
    ['END in a body', 'start -> f, f.loop -> a -> END', ['end_in_body a']],
    ['an end node in a body', 'start -> f, f.loop -> a -> f, a.no -> stop', ['end_in_body a']],
    ['a dead end in a body', 'start -> f, f.loop -> a -> f, a.no -> b', ['no_return b']],
  ]);

  it('allows a subflow in a body to end', () => {
    const flow = sketch('start -> f, f.loop -> sub -> f', { sub: { type: 'subflow', flow: 'child' } });
    expect(found(flow, { findFlow: (key) => ({ key, source: sketch('start -> END') }) })).toEqual([]);
  });

  it('gives each node its owner', () => {
    const nodes = nodesOf(sketch('start -> f1, f1.loop -> f2, f2.loop -> w -> f2, f2.done -> t -> f1, f1.done -> z'));
    expect(['f1', 'f2', 'w', 't', 'z'].map((id) => nodes[id].owner)).toEqual([null, 'f1', 'f2', 'f1', null]);
  });
});

describe('loops', () => {
  const LOOP = 'start -> l, l.iterate -> a -> l_end';
  const NESTED = 'start -> l1, l1.iterate -> l2, l2.iterate -> a -> l2_end, l2.done -> l1_end';
  const IN_FOREACH = 'start -> f, f.loop -> l, l.iterate -> a -> l_end, l.done -> f';
  const second = { e2: { type: 'loop_end', loop_ref: 'l' } };
  // prettier-ignore
  table([
    ['no end', 'start -> l, l.iterate -> a', ['loop_pairing l']],
    ['two ends', `${LOOP}, a.no -> e2`, ['loop_pairing l'], second],
    ['an end without a loop', 'start -> l_end', ['loop_pairing l_end']],
    ['no path to the end', 'start -> l, l.iterate -> a', ['no_return l', 'unreachable l_end'], { l_end: {} }],
    ['an empty body', 'start -> l, l.iterate -> l_end', ['empty_body l']],
    ['an edge to the head', `${LOOP}, a.no -> l`, ['edge_to_own_head a']],
    ['an edge to an outer head', `${NESTED}, a.no -> l1`, ['edge_to_own_head a']],
    ['entry from outside', `${LOOP}, start -> a`, ['region_conflict a']],
    ['done leads into the body', `${LOOP}, l.done -> a`, ['region_conflict a']],
    ['done leads to the end', `${LOOP}, l.done -> l_end`, ['region_conflict l_end']],
    ['a break that enters again', `${LOOP}, a.no -> b -> l`, ['cycle l']],
    ['a break to the outer end', `${NESTED}, a.no -> l1_end`, []],
    ['a break to a dead end', `${LOOP}, a.no -> b`, ['implicit_break b']],
    ['a break within a foreach', `${IN_FOREACH}, a.no -> b -> f`, []],
    ['a break out of a foreach', `${IN_FOREACH}, a.no -> z, f.done -> z`, ['region_conflict z']],
    ['a break to END in a foreach', `${IN_FOREACH}, a.no -> END`, ['end_in_body a']],
    ['a break straight to a foreach', `${IN_FOREACH}, a.no -> f`, ['non_local_return a']],
    ['a foreach body that reaches the end', 'start -> l, l.iterate -> f, f.loop -> a -> l_end', ['region_conflict l_end']],
    ['an outcome that stays and leaves', `${LOOP}, a -> END`, ['unsafe_break a']],
    ['an iterate that stays and leaves', `${LOOP}, l.iterate -> END`, ['unsafe_break l']],
    ['an outcome that leaves to two depths', `${NESTED}, a.no -> l1_end, a.no -> END`, ['unsafe_break a']],
    ['a break before after', 'start -> l, l.iterate -> pick, pick.else -> a -> l_end, a.no -> END, pick.after -> l_end', ['unsafe_break a']],
    ['a lane that breaks at once', 'start -> l, l.iterate -> pick, pick.else -> END, pick.after -> l_end', ['unsafe_break pick']],
    ['a break by after', 'start -> l, l.iterate -> pick, pick.else -> l_end, pick.after -> END', []],
    ['a break in a fork', `start -> l, l.iterate -> split, ${PAIR}, meet -> l_end, a.no -> END`, ['unsafe_break a']],
    ['a break after a join', `start -> l, l.iterate -> split, ${PAIR}, meet -> l_end, meet.failure -> END`, []],
    ['a break within a branch', 'start -> split -> l, l.iterate -> a -> l_end, a.no -> meet, l.done -> meet', []],
  ]);

  it('limits nesting', () => {
    const nest = (depth: number) => {
      const edges = Array.from({ length: depth }, (_, n) => `f${n}.loop -> f${n + 1}, f${n + 1}.done -> f${n}`);
      const heads = Object.fromEntries(Array.from({ length: depth + 1 }, (_, n) => [`f${n}`, { items: [] }]));
      return sketch(`start -> f0, ${edges}, f${depth}.loop -> a -> f${depth}`, heads);
    };
    expect(found(nest(63))).toEqual([]);
    expect(found(nest(64))).toEqual(['schema f64']);
  });
});

describe('forks', () => {
  const BODY = 'l.iterate -> w -> l_end';
  const INNER = 'split2 -> c, split2 -> d, c -> meet2, d -> meet2';
  // prettier-ignore
  table([
    ['no join at the root', `start -> split, ${BRANCHES}`, []],
    ['a branch that ends elsewhere at the root', `start -> split, ${BRANCHES}, a -> meet`, []],
    ['a join reached from before the fork', `start -> split, ${PAIR}, start -> meet`, ['fork_pairing meet']],
    ['a branch entered from outside', `start -> split, ${PAIR}, start -> a`, ['fork_pairing meet']],
    ['a branch entered after the join', `start -> split, ${PAIR}, meet -> a`, ['cycle a', 'fork_pairing meet']],
    ['two joins', `start -> split, ${PAIR}, b -> m`, ['fork_pairing m'], { m: { type: 'join', fork_ref: 'split' } }],
    ['crossed pairs', `start -> split -> split2 -> meet -> meet2`, ['fork_pairing meet2']],
    ['nested pairs in a body', `start -> f, f.loop -> split -> split2, ${INNER}, meet2 -> meet, split -> meet -> f`, []],
    ['a path round the join', `start -> f, f.loop -> split, ${PAIR}, meet -> f, a.no -> f`, ['fork_pairing split']],
    ['a loop after the join', `start -> split, ${PAIR}, meet -> l, ${BODY}`, []],
    ['a loop after an outer join', `start -> split -> split2, split2 -> c -> meet, split2 -> meet -> l, ${BODY}`, []],
    ['a loop after an inner join', `start -> split -> split2, split -> b, ${INNER}, meet2 -> l, ${BODY}`, []],
    ['two ways to a loop in one branch', `start -> split, ${BRANCHES}, a -> l, a.no -> l, ${BODY}`, []],
    ['two branches meet before a loop', `start -> split, ${BRANCHES}, a -> c, b -> c -> l, ${BODY}`, ['concurrent_loop_entry l']],
    ['they meet inside an inner pair', `start -> split, ${BRANCHES}, a -> split2, b -> split2, ${INNER}, split2 -> l, l.done -> meet2, ${BODY}`, ['concurrent_loop_entry l']],
    ['they meet by a way out of an inner pair', `start -> split -> split2, split -> l, ${INNER}, meet2 -> meet, c.no -> l, ${BODY}`, ['concurrent_loop_entry l']],
    ['they meet past an inner pair', `start -> split -> split2, split -> l, ${INNER}, meet2 -> l, ${BODY}`, ['concurrent_loop_entry l']],
  ]);
});

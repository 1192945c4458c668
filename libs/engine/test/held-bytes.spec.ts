import { restoreSnapshot, takeSnapshot } from '#libs/engine';
import { DEPTH_MAX } from '#libs/json';
import { compile, loop, Rig, set, start, step, thrown } from './rig.js';

const SIZE = 10_000;
const big = 'x'.repeat(SIZE);
const BIG = `'x' * ${SIZE}`;
const ask = { id: 'ask', type: 'approval', prompt: 'Go on?' };

/** A flow that runs these nodes in a row, and then waits for an approval. */
const chain = (...nodes: { id: string; type: string }[]) => {
  const all = [start, ...nodes, ask];
  const outcomes: Record<string, string> = { approval: '.approved', wait_event: '.received' };
  return {
    nodes: all,
    edges: all.slice(1).map(({ id }, i) => `${all[i]!.id}${outcomes[all[i]!.type] ?? ''} -> ${id}`),
  };
};
const looped = (fields: object, body: { id: string }, more: object = {}) => ({
  nodes: [start, ...loop('l', fields), body, ask],
  edges: ['start -> l', `l.iterate -> ${body.id}`, `${body.id} -> l_end`, 'l.done -> ask'],
  ...more,
});

/** How many big values the run holds, having checked that a fold and a snapshot give the same count. */
function held(rig: Rig): number {
  const { state } = rig.actor;
  const snapshot = JSON.parse(JSON.stringify(takeSnapshot(state, Infinity)));
  expect(rig.fold().bytesHeld).toBe(state.bytesHeld);
  expect(restoreSnapshot(rig.program, state.start, snapshot)!.bytesHeld).toBe(state.bytesHeld);
  expect(state.bytesHeld % SIZE).toBeLessThan(500);
  return Math.floor(state.bytesHeld / SIZE);
}

it('counts the inputs, the request, the shared variables and the previous outputs, each once', () => {
  const flow = { ...chain(), inputs: { a: { default: big } } };
  const rig = new Rig(flow, { start: { request: { big }, vars: { big }, previous: { big } } });
  expect(held(rig)).toBe(4);
});

it('counts what a queued run reads when it is admitted', () => {
  const rig = new Rig(chain(), { start: { gates: { active: true } } });
  rig.feed({ type: 'run_admitted', vars: { big }, previous: { big } });
  expect(held(rig)).toBe(2);
});

it("counts a call's parameters until it ends, a failure's output until the next, and then its result", () => {
  const rig = new Rig(chain(step('a', { v: `{{ ${BIG} }}` }, { retry: { attempts: 3 } })));
  expect(held(rig)).toBe(1);
  for (let attempt = 1; attempt < 3; attempt++) {
    rig.finish('a', { ...thrown(), output: [big, big] });
    expect(held(rig)).toBe(3);
    rig.tick(1e6);
  }
  rig.finish('a', { output: big });
  expect(held(rig)).toBe(1);
});

it('counts variables, and the old value that a set_vars shows as before', () => {
  expect(held(new Rig(chain(set('a', { v: BIG }))))).toBe(1);
  expect(held(new Rig(chain(set('a', { v: BIG }), set('b', { v: `${BIG} ~ 'y'` }))))).toBe(2);
});

it('counts a compensation until it has run', () => {
  const rig = new Rig(chain(step('a', {}, { compensate: { handler: 'work', params: { v: `{{ ${BIG} }}` } } })));
  rig.finish('a');
  expect(held(rig)).toBe(1);
  rig.feed({ type: 'cancel_requested' });
  expect(held(rig)).toBe(1);
  rig.finish('a:undo');
  expect(held(rig)).toBe(0);
});

it("counts a wait's data, a prompt, an approval's payload, an event's data and the run's outputs", () => {
  const rig = new Rig({
    ...chain(
      { id: 'nap', type: 'wait', duration: 1, data: `{{ ${BIG} }}` } as any,
      { id: 'first', type: 'approval', prompt: `{{ ${BIG} }}` } as any,
      { id: 'e', type: 'wait_event', event: 'paid', correlation: 'c' } as any,
    ),
    outputs: { v: BIG },
  });
  expect(held(rig)).toBe(1);
  rig.tick(1000);
  expect(held(rig)).toBe(2);
  rig.feed({ type: 'approval_answered', key: 'first', decision: 'approved', payload: [big, big], by: 'tester' });
  expect(held(rig)).toBe(3);
  rig.feed({ type: 'event_received', key: 'e', data: big });
  expect(held(rig)).toBe(4);
  rig.answer('ask');
  expect(held(rig)).toBe(5);
});

it("counts a loop's items while it is open, and its results and its last iteration's steps after that", () => {
  const rig = new Rig(looped({ loop_mode: 'for_each', items_expr: `[${BIG}, ${BIG}]`, collect: 'a' }, step('a')));
  expect(held(rig)).toBe(2);
  rig.finish('a', { output: big });
  expect(held(rig)).toBe(4);
  rig.finish('a#2', { output: big });
  expect(held(rig)).toBe(3);
});

it('counts a result once, although a while loop keeps it for two purposes', () => {
  const rig = new Rig(looped({ loop_mode: 'while', condition: 'true', max_iterations: 9 }, step('a')));
  rig.finish('a', { output: big });
  rig.finish('a#2', { output: big });
  expect(held(rig)).toBe(1);
});

it('counts the writes of parallel iterations until the barrier, and then the variable', () => {
  const rig = new Rig({
    state: { v: { reducer: 'last' } },
    nodes: [
      start,
      ...loop('l', { loop_mode: 'count', count: 3, max_parallel_iterations: 3 }),
      set('s', { v: BIG }),
      step('a'),
    ],
    edges: ['start -> l', 'l.iterate -> s', 's -> a', 'a -> l_end'],
  });
  rig.finish('a');
  expect(held(rig)).toBe(3);
  rig.run();
  expect(held(rig)).toBe(1);
});

it("counts a child's inputs and what it reports until it ends, and then its outputs", () => {
  const child = { inputs: { v: { default: '' } }, ...chain() };
  const flow = chain({ id: 'sub', type: 'subflow', flow: 'child', params: { v: `{{ ${BIG} }}` } } as any);
  const rig = new Rig({}, { bundle: compile(flow, child) });
  const report = (added: any[], removed: string[]) =>
    rig.feed({ type: 'child_reported', key: 'sub', idle: true, added, removed, credits: 0 });
  const entry = (key: string) => ({ key, node: 'ask', prompt: big });
  report([entry('ask'), entry('ask#2')], []);
  expect(held(rig)).toBe(3);
  report([entry('ask')], ['ask#2']);
  expect(held(rig)).toBe(2);
  rig.feed({
    type: 'child_ended',
    key: 'sub',
    credits: 0,
    ending: { status: 'completed', outcome: 'ok', outputs: { big } },
  });
  expect(held(rig)).toBe(1);
});

it('counts every result of a pipeline once, also that of a step that has run again since', () => {
  const rig = new Rig(
    { pipeline: [{ id: 'a', service: 'work', next: [{ goto: 'a', max_iterations: 2 }] }] },
    { inputs: { type: 'text', value: '' } },
  );
  for (const key of ['a', 'a#2', 'a#3']) rig.finish(key, { output: { big } });
  expect(rig.view().status).toBe('completed');
  expect(held(rig)).toBe(3);
});

it('keeps no answered approval in memory behind a timer that is still running', () => {
  const rig = new Rig({
    nodes: [
      start,
      { id: 'f', type: 'fork' },
      { id: 'nap', type: 'wait', duration: 5 },
      ...loop('l', { loop_mode: 'count', count: 50 }),
      { ...ask, timeout_seconds: 60 },
    ],
    edges: ['start -> f', 'f -> nap', 'f -> l', 'l.iterate -> ask', 'ask.approved -> l_end', 'ask.expired -> l_end'],
  });
  for (let i = 1; i < 40; i++) {
    rig.feed({
      type: 'approval_answered',
      key: i > 1 ? `ask#${i}` : 'ask',
      decision: 'approved',
      payload: big,
      by: 'tester',
    });
  }
  expect(JSON.stringify(takeSnapshot(rig.actor.state, Infinity)).length).toBeLessThan(6 * SIZE);
  expect(rig.actor.state.nextDue).toBe(6000);
});

it('gives a finite count for a value that nests as deeply as one may', () => {
  const deep = Array.from({ length: DEPTH_MAX }).reduce((inner) => [inner], 1) as any;
  const rig = new Rig(looped({ loop_mode: 'count', count: 1, collect: 'a' }, step('a')));
  rig.finish('a', { output: deep });
  expect(rig.actor.state.bytesHeld).toBeLessThan(SIZE);
  expect(rig.view().status).toBe('waiting');
});

describe('a large value that is passed on', () => {
  const wide = (body: { id: string }) =>
    looped({ loop_mode: 'count', count: 3, max_parallel_iterations: 3 }, body, {
      inputs: { doc: { default: { pages: [big] } } },
    });

  it.each([
    ['{{ inputs.doc }}', 1],
    ['{{ inputs.doc.pages }}', 1],
    [{ a: [{ b: "{{ {'page': inputs.doc | default(0), 'at': loop.index} }}" }] }, 1],
    ['Page {{ loop.index }}: {{ inputs.doc.pages[0] }}', 4],
  ])('counts once unless a template copies it: %j', (v, count) => {
    expect(held(new Rig(wide(step('a', { v }))))).toBe(count);
  });

  it.each([
    'inputs.docs[0]',
    'inputs.docs.1.text',
    'inputs.docs[-1]',
    'inputs.docs[loop.index].text',
    'inputs.by_name[inputs.names[loop.index]]',
  ])('counts once in calls and in compensations when it is picked by %s', (expression) => {
    const params = { v: `{{ ${expression} }}` };
    const docs = ['a', 'b', 'c'].map((name) => ({ text: big + name }));
    const inputs = { docs, names: ['a', 'a', 'a'], by_name: { a: big } };
    const body = step('a', params, { compensate: { handler: 'work', params } });
    const rig = new Rig(looped({ loop_mode: 'count', count: 3, max_parallel_iterations: 3 }, body), { inputs });
    expect([rig.calling.length, held(rig)]).toEqual([3, 4]);
    for (const key of rig.calling) rig.finish(key, { output: null });
    expect([rig.view().status, held(rig)]).toEqual(['waiting', 4]);
  });

  it("counts once as a loop's items and as a call's parameter", () => {
    const fields = { loop_mode: 'for_each', items_expr: 'inputs.docs' };
    const flow = looped(fields, step('a', { v: '{{ loop.item }}' }), { inputs: { docs: { default: [big, big] } } });
    expect(held(new Rig(flow))).toBe(2);
  });

  it("counts in a compensation only if it is the iteration's own, since that iteration ends", () => {
    const compensate = { handler: 'work', params: { shared: '{{ inputs.doc }}', own: '{{ a }}' } };
    const rig = new Rig(wide(step('a', {}, { compensate })));
    for (const key of rig.calling) rig.finish(key, { output: `${big}${key}` });
    // They are the input, the three compensations, and the last iteration's result.
    expect(held(rig)).toBe(5);
  });
});

it('fails a run whose calls in flight hold more than its ceiling', () => {
  const flow = looped({ loop_mode: 'count', count: 9, max_parallel_iterations: 9 }, step('a', { v: `{{ ${BIG} }}` }));
  expect(new Rig(flow, { limits: { bytes_held: 5 * SIZE } }).view().error).toMatchObject({ code: 'run_too_large' });
});

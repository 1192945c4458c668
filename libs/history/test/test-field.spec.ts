import fc from 'fast-check';
import { nodeOf, type Draft } from '#libs/engine';
import { testField, type FieldValue } from '#libs/history';
import { blocks, flowOf } from '../../engine/test/generated-flows.js';
import { World, type Process } from '../../runtime/test/world.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 20);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);

/** Reads all that differs between two places or moments of a run. */
const SEEN = `[run.vars.n, run.now, loops | default(none), steps | dictsort | map('last') | map(attribute='outcome') | list, steps.values() | map(attribute='output.tag', default='') | list]`;
const seenOutside = SEEN.replace('loops | default(none)', 'none');

/** Makes each field of a generated flow depend on its whole scope. */
function inquisitive({ nodes, state, ...flow }: any, isInLoop: (id: string) => boolean) {
  const altered = nodes.map((node: any) => {
    const seen = isInLoop(node.id) ? SEEN : seenOutside;
    const text = `{% for part in ${seen} %}{{ loop.index }}={{ part }};{% endfor %}`;
    if (node.type === 'step') {
      const compensate = node.compensate && { ...node.compensate, params: { seen: `{{ ${seen} }}` } };
      const retry = { attempts: 3, when: `(steps.${node.id}.error | length + run.vars.n) % 3 > 0` };
      return { ...node, params: { ...node.params, seen: `{{ ${seen} }}`, text }, compensate, retry };
    }
    if (node.type === 'set_vars')
      return { ...node, assignments: [{ name: 'n', expr: '1' }, { name: 'seen', expr: seen }, ...node.assignments] };
    if (node.type === 'approval') return { ...node, prompt: text };
    if (node.type === 'wait') return { ...node, data: `{{ ${seen} }}` };
    return node.collect ? { ...node, collect: SEEN, ...(node.condition && { delay_seconds: 1 }) } : node;
  });
  const more = { n: { reducer: 'add', initial: 0 }, seen: { reducer: 'last' } };
  return { ...flow, nodes: altered, state: { ...state, ...more }, outputs: { seen: seenOutside } };
}

async function valuesOf(process: Process, draft: Draft, id = 'r', limit = 5): Promise<FieldValue[]> {
  const values: FieldValue[] = [];
  for (let cursor: string | undefined | null; cursor !== null;) {
    const page = await testField(process.runtime.reader, id, draft, { cursor, limit });
    values.push(...page.items);
    cursor = page.next_cursor;
  }
  return values;
}

/** Lists each field of a node, with the values that the run's events hold for it. */
function* recordsOf(node: any, events: any[]): Generator<[field: string, text: object, recorded: unknown[]]> {
  const own = events.filter(({ key }) => key && nodeOf(key) === node.id && !key.includes(':'));
  const of = (type: string, read: (event: any) => unknown) =>
    own.flatMap((event) => (event.type === type && read(event) !== undefined ? [read(event)] : []));
  for (const [name, template] of Object.entries(node.params ?? {}))
    yield [`params.${name}`, { template }, of('step_started', ({ params }) => params[name])];
  if (node.compensate) {
    const recorded = of('node_ended', ({ undo }) => undo?.params.seen);
    yield ['compensate.params.seen', { template: node.compensate.params.seen }, recorded];
  }
  for (const [index, { expr }] of (node.assignments ?? []).entries()) {
    const text = { expression: expr, earlier: node.assignments.slice(0, index) };
    yield ['assignments', text, of('node_ran', ({ writes }) => writes[index][1])];
  }
  if (node.cases)
    yield ['cases.0.when', { expression: node.cases[0].when }, of('node_ran', ({ output }) => output.evaluated.y)];
  if (node.prompt) yield ['prompt', { template: node.prompt }, of('approval_requested', ({ prompt }) => prompt)];
  if (node.data) yield ['data', { template: node.data }, of('wait_started', ({ data }) => data)];
  if (node.count !== undefined)
    yield ['count', { expression: `${node.count}` }, of('loop_opened', ({ count }) => count)];
  if (node.collect) yield ['collect', { expression: node.collect }, of('iteration_ended', ({ value }) => value)];
  if (node.condition) {
    // Every iteration but the first follows a delay, which is what the test before it decided.
    const goesOn = ({ type, index }: any) =>
      type === 'loop_delayed' || (type === 'iteration_started' && index === 0 && isWhile);
    const isWhile = node.loop_mode === 'while';
    const tests = own.filter((event) => goesOn(event) || event.reason === 'condition');
    yield ['condition', { expression: node.condition }, tests.map((event) => goesOn(event) === isWhile)];
  }
}

it('agrees with every value that a generated run recorded', async () => {
  const compared = new Map<string, number>();
  const count = (field: string, more: number) => compared.set(field, (compared.get(field) ?? 0) + more);
  const cancelRounds = fc.option(fc.nat(3), { freq: 2 });
  await fc.assert(
    fc.asyncProperty(blocks({ races: true, subflows: false }), cancelRounds, async (block, cancelRound) => {
      const world = new World();
      const process = world.boot({ snapshotEvents: 16 });
      const plain = flowOf(block).flow;
      const { plans, entry } = process.compile(plain);
      const depthOf = (id: string): number => {
        const { owner } = plans[entry]!.nodes.find((node) => node.id === id)!;
        return owner === null ? 0 : 1 + depthOf(owner);
      };
      const flow = inquisitive(plain, (id) => depthOf(id) > 0);
      await process.start('r', flow);
      for (let run, round = 0; (run = await process.runtime.reader.show('r')).ended_at === null; round++) {
        if (round === cancelRound) await process.runtime.cancel('r');
        else if (run.waiting[0]) await process.approve('r', run.waiting[0].key).catch(() => {});
        await world.pass(1000);
      }
      const events: any[] = [];
      for await (const event of process.runtime.reader.events('r')) events.push(event);

      const test = (node: string | undefined, field: string, text: object) =>
        valuesOf(process, { node, field: field.split('.'), ...text } as Draft, 'r', 8);
      for (const node of flow.nodes) {
        for (const [field, text, recorded] of recordsOf(node, events)) {
          const values = (await test(node.id, field, text)).map(({ value, error }) => error ?? value);
          expect({ node: node.id, field, values }).toEqual({ node: node.id, field, values: recorded });
          count(field.split('.')[0]!, recorded.length);
          if (node.condition) count(node.loop_mode, recorded.length);
          if (depthOf(node.id) > 1) count('nested', recorded.length);
        }
        if (!node.retry) continue;
        const tests = await test(node.id, 'retry.when', { expression: node.retry.when });
        const retries = events.filter(({ type, key }) => type === 'retry_scheduled' && nodeOf(key) === node.id);
        for (const { revision } of retries)
          expect(tests.find((one) => one.revision === revision - 1)?.value).toBe(true);
        count('retry', retries.length);
      }
      const { outputs, status } = events.at(-1).ending;
      count(status, 1);
      const values = await test(undefined, 'outputs', { expression: flow.outputs.seen });
      expect(values.map(({ value }) => value)).toEqual(outputs ? [outputs.seen] : []);
      count('outputs', values.length);
    }),
    { seed, numRuns },
  );
  const kinds = 'assignments cases collect compensate condition count data outputs params prompt retry'.split(' ');
  const shapes = 'nested until while completed failed cancelled'.split(' ');
  expect([...kinds, ...shapes].filter((kind) => !compared.get(kind))).toEqual([]);
});

describe('a field', () => {
  async function ran(flow: object) {
    const world = new World();
    const process = world.boot();
    await process.start('r', flow);
    while (await world.pass());
    const values = async (node: string, field: string, text: object) =>
      (await valuesOf(process, { node, field: field.split('.'), ...text } as Draft)).map(
        ({ value, error }) => error ?? value,
      );
    return { process, values };
  }

  it("of a nested flow's `if` is tested where the entry was skipped too, and its other fields are not", async () => {
    const { values } = await ran({
      do: [{ for_each: [1, 2, 3], do: [{ id: 'w', step: 'work', if: 'loop.item is odd' }] }],
    });
    expect(await values('w', 'if', { expression: 'loop.item is odd' })).toEqual([true, false, true]);
    expect(await values('w', 'params.n', { template: '{{ loop.item }}' })).toEqual([1, 3]);
  });

  it('that the run did not have is tested where it would have been evaluated', async () => {
    const { values } = await ran({
      do: [{ id: 'each', for_each: [1, 2], do: [{ id: 'w', step: 'work', params: { n: '{{ loop.item * 2 }}' } }] }],
    });
    expect(await values('each', 'collect', { expression: 'w.n' })).toEqual([2, 4]);
    expect(await values('w', 'compensate.params.n', { template: '{{ w.n + loop.item }}' })).toEqual([3, 6]);
    expect(await values('w', 'limit.key', { template: '{{ loop.item }}' })).toEqual(['1', '2']);
    await expect(values('absent', 'prompt', { template: '' })).rejects.toMatchObject({ code: 'unknown_node' });
  });

  it('is tested where it failed, with the error or with its fix', async () => {
    const { values } = await ran({
      do: [{ id: 'each', for_each: [1, 0], collect: '1 / loop.item', do: [{ step: 'work' }] }],
    });
    expect(await values('each', 'collect', { expression: '1 / loop.item' })).toEqual([
      1,
      expect.stringMatching(/zero/),
    ]);
    expect(await values('each', 'collect', { expression: '1 / (loop.item or 2)' })).toEqual([1, 0.5]);
  });

  it('encodes a URL as the step does, and reads no secret', async () => {
    const { values } = await ran({
      do: [{ id: 'get', step: 'http', params: { url: '{{ inputs.absent }}' } }],
    });
    expect(await values('get', 'params.url', { template: "https://a.example/{{ 'b c' }}" })).toEqual([
      'https://a.example/b%20c',
    ]);
    expect(await values('get', 'params.body', { template: "{{ secret('key') }} {{ run.id }}" })).toEqual(['*** r']);
  });
});

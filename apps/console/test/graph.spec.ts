import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import type { StepView } from '#libs/engine';
import { addedNodesOf, OTHER_OUTCOMES, outlineFlow, SKIPPED, type Outline, type Plan } from '#libs/flow';
import { Moments, Steps, type Moment } from '#libs/history';
import type { Json } from '#libs/json';
import { blocks, flowOf } from '../../../libs/engine/test/generated-flows.js';
import { flows, handlers, nestedFlows } from '../../../libs/flow/test/generated-nested.js';
import { visitMoments } from '../../../libs/history/test/every-moment.js';
import { World } from '../../../libs/runtime/test/world.js';
import { decorationsOf, nodeIn, panelKeysOf, subjectOf } from '../src/runs/decorations.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 40);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);

/** What befalls a run: the order in which its calls end, and what stops it early. */
const fates = fc.record({
  order: fc.nat(),
  stop: fc.constantFrom('nothing', 'nothing', 'cancel', 'cancel', 'max_ms', 'budget'),
  after: fc.integer({ min: 1, max: 12 }),
});
type Fate = typeof fates extends fc.Arbitrary<infer Value> ? Value : never;

async function runOf(given: object, subflows: Record<string, object>, { order, stop, after }: Fate) {
  const world = new World();
  async function work({ throws, flaky, ...params }: any, { key, attempt }: any) {
    const luck = [...key].reduce((hash, char) => Math.imul(hash ^ char.charCodeAt(0), 0x9e3779b1) >>> 7, order);
    await new Promise<void>((done) => world.clock.setAlarm(world.now + 1000 * (1 + (luck % 3)), true, done));
    if (throws || (flaky && attempt === 1) || (key.endsWith(':undo') && luck % 4 === 0)) throw new Error('boom');
    return params;
  }
  const process = world.boot({ handlers: { ...handlers, work }, snapshotEvents: 16 });
  const flow = stop === 'max_ms' ? { ...given, max_ms: after * 1000 } : given;
  const { entry, plans } = process.compile(flow, subflows);
  // Validation would see that these flows can pass so small a budget, so it is set afterwards.
  const plan = stop === 'budget' ? { ...plans[entry]!, budget: after * 3 } : plans[entry]!;
  await process.runtime.start(() => ({ entry, plans: { ...plans, [entry]: plan } }), { id: 'r' });
  const { reader } = process.runtime;
  for (let round = 0; ; round++) {
    await world.quiet();
    const { ended_at, waiting } = await reader.show('r');
    if (ended_at) return { reader, flow };
    const asked = waiting.find((entry) => 'prompt' in entry);
    if (stop === 'cancel' && round === after) await process.runtime.cancel('r');
    else if (asked && (round + order) % 2 === 0) await process.approve('r', asked.key);
    else await world.pass();
  }
}

/** Says what the graph must show, from nothing but the run's list of steps. */
class Judge {
  readonly #byKey: Map<string, StepView>;

  constructor(
    private readonly plan: Plan,
    private readonly outline: Outline,
    private readonly steps: StepView[],
    private readonly met: Set<string>,
  ) {
    this.#byKey = new Map(steps.map((step) => [step.key, step]));
  }

  check(moment: Moment): void {
    const { revision } = moment.run;
    const added = addedNodesOf(this.plan.nodes);
    const subject = subjectOf(moment, added);
    this.met.add(moment.run.error?.code ?? moment.run.status);
    const about = 'key' in moment.event ? this.#byKey.get(moment.event.key) : undefined;
    const hasEnded = (step: StepView) => step.ended_revision! <= revision;
    const begun = this.steps.filter((step) => step.started_revision <= revision);

    for (const [id, drawn] of decorationsOf(this.outline, moment, added)) {
      const where = `${id} at event ${revision}`;
      const heads = this.#headsOf(id);
      const inView = moment.focus.filter(({ node }) => heads.includes(node));
      const place = inView.map(({ key, index }) => `${key}[${index}]`).join('');
      const all = begun.filter((step) => step.node === id && this.#placeOf(step).startsWith(place));
      const [undos, ran] = [all.filter(isUndo), all.filter((step) => !isUndo(step))];
      // The list has no entry for an `if` that skipped its node.
      const taken = drawn.fired!.filter((outcome) => outcome !== SKIPPED);
      if (ran.length === 0) {
        assert.deepEqual([drawn.status, taken, drawn.dimmed], [undefined, [], id !== subject], where);
        if (begun.some((step) => step.node === id)) this.met.add('a node that only another iteration ran');
        continue;
      }

      const seen = nodeIn(moment, id);
      const shown = ran.find(({ key }) => key === seen?.key);
      assert(shown && !drawn.dimmed, `${where} has run`);
      const [ended, open] = [ran.filter(hasEnded), ran.filter((step) => !hasEnded(step))];
      const isSummary = inView.length < heads.length;
      if (about && ran.includes(about) && about.type !== 'fork') assert.equal(shown.key, about.key, where);
      else if (open.length > 0) assert(open.includes(shown), `${where} is open`);
      else if (!isSummary) assert.equal(shown.ended_revision, Math.max(...ran.map((it) => it.ended_revision!)), where);
      else {
        const failure = ran.find((step) => this.#isFatal(step));
        if (failure || shown.status !== 'cancelled') assert.equal(shown.key, (failure ?? ran.at(-1)!).key, where);
      }
      assert((hasEnded(shown) ? [shown.status] : openStatuses(shown)).includes(drawn.status!), where);
      this.met.add(`${drawn.status} ${seen!.progress ? 'loop' : 'node'}`);

      const outcomes = (isSummary ? ended : ended.filter((step) => step === shown)).flatMap((it) => it.outcome ?? []);
      const fired = taken.filter((outcome) => outcome !== 'loop' && outcome !== 'iterate');
      assert.deepEqual(new Set(fired), new Set(outcomes.map((outcome) => this.#portOf(id, outcome))), where);
      const indexes = begun.filter(({ within }) => within === shown.key).map((it) => it.iteration_path.at(-1)!);
      if (indexes.length > 0) {
        assert(seen!.progress!.started > Math.max(...indexes) && taken.length > fired.length, where);
        assert.match(drawn.badge!, /^iteration/, where);
      }

      this.#checkUndos(drawn.badge ?? '', ended, undos, hasEnded, where);
      const panel = panelKeysOf(moment, id, seen!);
      if (about && undos.includes(about)) assert.equal(panel.undo, about.key, where);
      else if (/not undone/.test(drawn.badge!)) assert.equal(this.#byKey.get(panel.undo!)!.status, 'failed', where);
      assert(
        ran.some(({ key }) => key === panel.execution),
        where,
      );
      assert.equal(
        undos.some(({ key }) => key === panel.undo),
        undos.length > 0,
        where,
      );
    }
  }

  #checkUndos(badge: string, ran: StepView[], undos: StepView[], hasEnded: (step: StepView) => boolean, where: string) {
    const [, some, said] = /^(?:(\d+) of \d+ )?(not undone|undone|undoing)$/.exec(badge) ?? [];
    const count = (status: string) => undos.filter((undo) => hasEnded(undo) && undo.status === status).length;
    const [failed, undone] = [count('failed'), count('succeeded')];
    assert.equal(said, failed ? 'not undone' : undone ? 'undone' : undos[0] && 'undoing', where);
    if (said === undefined) return;
    this.met.add(`${some ? 'some ' : ''}${said}`);
    if (some) return assert.equal(Number(some), failed || undone, where);
    if (said === 'undoing') return;
    // With no count, the mark speaks of all that the node did.
    assert.equal(failed || undone, undos.length, where);
    for (const { key } of ran.filter(({ type, status }) => type === 'step' && status === 'succeeded'))
      assert(undos.includes(this.#byKey.get(`${key}:undo`)!), `${where} leaves ${key} standing`);
  }

  /** An outcome that has no port of its own must colour the port that leads where the run went. */
  #portOf(id: string, outcome: string): string {
    const { outcomes } = this.outline.nodes.find((node) => node.id === id)!;
    const { edges } = this.plan.nodes.find((node) => node.id === id)!;
    if (outcomes.includes(outcome) || !(outcome in edges)) return outcome;
    this.met.add('an outcome with no port');
    return isDeepStrictEqual(edges[outcome], edges.success) ? 'success' : OTHER_OUTCOMES;
  }

  #headsOf(id: string): string[] {
    const { owner } = this.outline.nodes.find((node) => node.id === id)!;
    return owner === null ? [] : [...this.#headsOf(owner), owner];
  }

  #placeOf({ within, iteration_path }: StepView): string {
    return within === null ? '' : `${this.#placeOf(this.#byKey.get(within)!)}${within}[${iteration_path.at(-1)}]`;
  }

  #isFatal({ node, status, outcome }: StepView): boolean {
    const { edges } = this.plan.nodes.find(({ id }) => id === node)!;
    return status === 'failed' && outcome !== 'success' && !(outcome !== null && outcome in edges);
  }
}

const isUndo = ({ key }: StepView) => key.endsWith(':undo');

function openStatuses({ type }: StepView): string[] {
  if (type === 'subflow') return ['running', 'waiting'];
  return ['wait', 'approval', 'wait_event'].includes(type) ? ['waiting'] : ['running'];
}

const graphs = blocks({ races: true, subflows: true }).map((block) => flowOf(block));
const nested = nestedFlows.map((flow) => ({ flow, subflows: flows }));

it.each([
  ['graph', graphs, ['cancelled loop', 'failed loop', 'some undone', 'some not undone', 'undone', 'not undone']],
  ['nested flow', nested, ['cancelled loop', 'failed node', 'undone', 'an outcome with no port']],
])('draws a run of any %s as its list of steps has it, at every moment', async (_, generated, kinds) => {
  const met = new Set<string>();
  const property = fc.asyncProperty(generated as typeof graphs, fates, async (given, fate) => {
    const { reader, flow } = await runOf(given.flow, given.subflows, fate);
    const { plan } = await reader.begin('r');
    const { items } = await new Steps(reader, 'r').list({ limit: Infinity });
    const judge = new Judge(plan, outlineFlow(flow as Json), items, met);
    const revision = await visitMoments(reader, 'r', (moment) => judge.check(moment));
    // The page gets its moments by way of snapshots.
    for (const at of [revision >> 1, revision]) judge.check(await new Moments(reader, 'r').at(at));
  });
  await fc.assert(property, { seed, numRuns });
  expect([...met]).toEqual(
    expect.arrayContaining([
      ...kinds,
      'completed',
      'cancelled',
      'halted',
      'budget_exceeded',
      'cancelled node',
      'waiting node',
      'a node that only another iteration ran',
    ]),
  );
});

it('colours the route that each visit to a pipeline’s step took', async () => {
  const again = { goto: 'draft', max_iterations: 1 };
  const flow = {
    pipeline: [
      { id: 'draft', service: 'work', next: [again] },
      { id: 'send', service: 'work' },
    ],
  };
  const process = new World().boot();
  await process.start('r', flow, {}, { type: 'text', value: '' });
  const { steps } = await process.show('r');
  const outline = outlineFlow(flow as Json);
  const targets = [];
  for (const { node, ended_revision } of steps!) {
    const moment = await new Moments(process.runtime.reader, 'r').at(ended_revision!);
    const { fired } = decorationsOf(outline, moment, new Map()).get(node)!;
    targets.push(
      outline.edges.flatMap(({ from, outcome, to }) => (from === node && fired!.includes(outcome) ? to : [])),
    );
  }
  expect(targets).toEqual([['draft'], ['send'], ['END']]);
});

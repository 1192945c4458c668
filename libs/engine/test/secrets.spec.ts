import { ANY_SECRET, marked, secretsReadOf } from '#libs/engine';
import { compile, Rig, start, step } from './rig.js';

const reads = (id: string, template: string) => step(id, { v: `{{ ${template} }}` });
const namesIn = (rig: Rig) => Object.keys(secretsReadOf(rig.actor.state) ?? {});
const twoReads = { nodes: [start, reads('a', "secret('A')"), reads('b', "secret('B')")], edges: ['start -> a -> b'] };

it.each([
  ['secret(\'A\') ~ secret ( "B" )', ['A', 'B']],
  ["secret(inputs.name ~ '_KEY')", ['SHOP_KEY']],
  ["secret(env('WHICH'))", [ANY_SECRET]],
  ["env('secret')", []],
])('knows what %s reads before the attempt has ended', (template, names) => {
  const rig = new Rig({ nodes: [start, reads('a', template)], edges: ['start -> a'] }, { inputs: { name: 'SHOP' } });
  expect(namesIn(rig.crash())).toEqual(names);
});

it('keeps what was read, and what was masked, in a snapshot', () => {
  const rig = new Rig({
    nodes: [start, reads('a', "secret('A')"), step('b'), reads('c', 'a')],
    edges: ['start -> a -> b -> c'],
  });
  rig.finish('a', { output: marked('***', 'A'), masked: true });
  expect(secretsReadOf(rig.crash({ snapshot: true }).actor.state)).toEqual({ A: 1000 });
  expect(rig.run().error).toMatchObject({ node: 'c', message: expect.stringContaining('the secret A') });
});

describe('where the stream does not say what another run read, all that the flow names counts', () => {
  it.each([
    [undefined, ['A', 'B']],
    [{}, ['A']],
  ])('for a retry that inherited %j', (secrets, names) => {
    expect(namesIn(new Rig(twoReads, { start: { retry_of: 'old', secrets } }))).toEqual(names);
  });

  it.each([
    [undefined, ['A', 'B']],
    [{ A: 5 }, ['A']],
  ])('for a child that ended with %j', (secrets, names) => {
    const parent = compile({ nodes: [start, step('sub')], edges: ['start -> sub'] });
    const child = compile(twoReads);
    Object.assign(parent.plans[parent.entry]!.nodes[1]!, { type: 'subflow', flow: 'child' });
    const rig = new Rig({}, { bundle: { ...parent, plans: { ...parent.plans, child: child.plans[child.entry]! } } });
    rig.feed({ type: 'child_ended', key: 'sub', ending: { status: 'cancelled' }, credits: 0, secrets });
    expect([...rig.actor.state.secrets!.keys()]).toEqual(names);
  });
});

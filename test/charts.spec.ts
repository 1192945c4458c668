import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine, type AnyStateMachine } from 'xstate';
import { activationMachine, runMachine } from '#libs/engine';
import { ownershipMachine } from '#libs/runtime';
import { stateDiagram } from './support/state-diagram.js';

const PAGE = join(__dirname, '../docs/architecture.md');
const MACHINES: AnyStateMachine[] = [runMachine, activationMachine, ownershipMachine];

describe('the architecture page, which EDDY_UPDATE_CHARTS=1 rewrites,', () => {
  it.each(MACHINES.map((machine) => [machine.id, machine] as const))('shows the %s chart as it is', (id, machine) => {
    const place = new RegExp(`<!-- chart:${id} -->.*?<!-- /chart -->`, 's');
    const block = `<!-- chart:${id} -->\n\n\`\`\`mermaid\n${stateDiagram(machine)}\n\`\`\`\n\n<!-- /chart -->`;
    const page = () => readFileSync(PAGE, 'utf8');
    if (process.env.EDDY_UPDATE_CHARTS)
      writeFileSync(
        PAGE,
        page().replace(place, () => block),
      );
    expect(place.exec(page())?.[0]).toBe(block);
  });

  it('shows no other chart', () => {
    const ids = Array.from(readFileSync(PAGE, 'utf8').matchAll(/<!-- chart:(.*?) -->/g), ([, id]) => id);
    expect(ids.sort()).toEqual(MACHINES.map(({ id }) => id).sort());
  });
});

describe('a state diagram', () => {
  it('shows nested and parallel states, and the order of guards', () => {
    const machine = createMachine({
      id: 'm',
      initial: 'on',
      states: {
        on: {
          type: 'parallel',
          states: { a: { initial: 'x', states: { x: { on: { tick: {} } } } }, b: { description: 'Idles.' } },
          on: { stop: [{ guard: { type: 'isSure' }, target: 'off' }, { target: 'asking' }] },
        },
        asking: { always: { guard: 'agreed', target: 'off' }, after: { 50: 'off' } },
        off: { type: 'final' },
      },
    });
    expect(stateDiagram(machine)).toBe(`stateDiagram-v2
  state "on" as m_on {
    state "a" as m_on_a {
      state "x" as m_on_a_x
      [*] --> m_on_a_x
    }
    --
    state "b" as m_on_b
    m_on_b: Idles.
  }
  state "asking" as m_asking
  state "off" as m_off
  [*] --> m_on
  m_off --> [*]
  m_on --> m_off: stop (1) [isSure]
  m_on --> m_asking: stop (2)
  m_on_a_x --> m_on_a_x: tick
  m_asking --> m_off: xstate.after.50.m.asking<br>always [agreed]`);
  });

  it('refuses a guard that has no name', () => {
    const machine = createMachine({ id: 'm', on: { go: { guard: () => true } } });
    expect(() => stateDiagram(machine)).toThrow('A guard in m has no name');
  });
});

import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { flowJsonSchema } from '#libs/flow';
import { Refusal } from '#libs/sdk';
import type { Session } from '../session.js';

const FLOW = `# yaml-language-server: $schema=./flow.schema.json
name: greet-everyone
inputs:
  names: {type: array, default: [Ada, Grace, Edsger]}
state:
  letters: {initial: 0, reducer: add}
do:
  - id: each
    for_each: inputs.names
    as: name
    max_parallel_iterations: 4
    collect: greet.text
    do:
      - step: greet
        params: {name: "{{ name }}"}
        retry: {attempts: 3}
      - set: {letters: name | length}
outputs:
  greetings: each.results
  letters: run.vars.letters
`;

const HANDLERS = `// A step names one of these. It is called with the step's params, and what it returns is the step's output.
export default {
  greet: async ({ name }) => ({ text: \`Hello, \${name}!\` }),
};
`;

const TEST = `flow: flow.yaml
cases:
  - name: everyone is greeted, in order
    inputs: {names: [Ada, Alan]}
    real: [greet]
    expect:
      status: completed
      outputs: {greetings: ["Hello, Ada!", "Hello, Alan!"], letters: 7}

  - name: a greeting that keeps failing fails the run
    inputs: {names: [Ada]}
    mocks: {greet: [{error: nobody home}]}
    expect: {status: failed, error: {node: greet}, calls: {greet: 3}}
`;

export async function init({ output, hints }: Session, folder = '.'): Promise<void> {
  const [flow, handlers, test] = [
    join(folder, 'flow.yaml'),
    join(folder, 'handlers.mjs'),
    join(folder, 'flow.test.yaml'),
  ];
  const texts = new Map([
    [flow, FLOW],
    [handlers, HANDLERS],
    [test, TEST],
    [join(folder, 'flow.schema.json'), `${JSON.stringify(flowJsonSchema(), null, 2)}\n`],
  ]);
  const files = [...texts.keys()];
  try {
    mkdirSync(folder, { recursive: true });
    const taken = files.filter((file) => lstatSync(file, { throwIfNoEntry: false }));
    if (taken.length > 0) throw new Error(`it already has ${taken.join(', ')}. Name another folder`);
    for (const [file, text] of texts) writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    throw Refusal.of('usage', `Cannot start a flow in ${folder}: ${(error as Error).message}.`);
  }
  await output.result({ ok: true, files }, () => [
    ...files.map((file) => `Wrote ${file}`),
    '',
    `Run it:   ${hints.command('run', flow, '--handlers', handlers)}`,
    `Test it:  ${hints.command('test', test, '--handlers', handlers)}`,
  ]);
}

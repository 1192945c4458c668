import { existsSync } from 'node:fs';
import { Sandbox } from '../../../test/support/eddy.js';

const FLOW = `inputs:
  city: {type: string, default: 東京}
  id: {default: 0}
nodes:
  - {id: start, type: start}
  - id: say
    type: step
    handler: echo
    params:
      text: |
        Привет,
        {{ inputs.city }}.
edges:
  - start -> say
outputs: {text: say.text | trim, id: inputs.id}
`;

const JSON_FLOW = `{
  "nodes": [{"id": "start", "type": "start"}, {"id": "say", "type": "step", "handler": "echo", "params": {"v": "مرحبا"}}],
  "edges": ["start -> say"],
  "outputs": {"text": "say.v"}
}
`;

const TWICE = '{"city": "a", "city": "b"}';

let box: Sandbox;
let flow: string;
beforeEach(() => {
  box = new Sandbox();
  flow = box.write('flow.yaml', FLOW);
});

describe.each<[string, (text: string) => string]>([
  ['nothing unusual', (text) => text],
  ['a byte-order mark', (text) => `\uFEFF${text}`],
  ['Windows line ends', (text) => text.replaceAll('\n', '\r\n')],
  ['no last line end', (text) => text.trimEnd()],
  ['stray spaces and blank lines', (text) => `\n \n${text.replace(/([}\]:]|say|993)$/gm, '$1  ')}\n  \n`],
])('a file with %s', (_, save) => {
  const outputs = async (...args: string[]) => (await box.eddy(['run', ...args, '--json'])).json.outputs;

  it('is read as a flow', async () => {
    expect(await outputs(box.write('v.yaml', save(FLOW)))).toEqual({ text: 'Привет,\n東京.', id: 0 });
    expect(await outputs(box.write('v.json', save(JSON_FLOW)))).toEqual({ text: 'مرحبا' });
  });

  it.each(['city: Αθήνα\nid: 9007199254740993\n', '{\n"city": "Αθήνα",\n"id": 9007199254740993\n}\n'])(
    'is read as the inputs %j',
    async (text) => {
      const wanted = { text: 'Привет,\nΑθήνα.', id: '9007199254740993' };
      expect(await outputs(flow, '--input-file', box.write('stdin', save(text)))).toEqual(wanted);
      expect(await outputs(flow, '--input-file', '-')).toEqual(wanted);
    },
  );
});

it.each<[string, () => string[], string, string]>([
  ['no command', () => [], 'usage', 'Name a command'],
  ['a mistyped command', () => ['rn'], 'usage', 'Did you mean run?'],
  ['a mistyped flag', () => ['run', flow, '--inptu', '{}'], 'usage', 'Did you mean --input?'],
  ['two sources of inputs', () => ['run', flow, '--input', '{}', '--input-file', flow], 'usage', 'cannot be used with'],
  ['a count that is none', () => ['replay', 'r', '--to', '1.5'], 'usage', 'whole number'],
  ['an empty path', () => ['runs', '--data', ''], 'usage', 'Give a path'],
  ['a payload with no answer', () => ['resume', 'r', '--payload', '1'], 'usage', '--approve'],
  ['an unknown run', () => ['events', 'nope'], 'unknown_run', 'nope'],
  ['a missing flow', () => ['run', box.path('nope.yaml')], 'unknown_flow', 'no such file'],
  ['a broken flow', () => ['run', box.write('b.yaml', 'nodes: [a\nedges: }')], 'syntax', 'b.yaml'],
  ['a Markdown fence', () => ['run', box.write('m.json', `\`\`\`json\n${JSON_FLOW}\`\`\``)], 'syntax', 'Markdown'],
  ['a // comment', () => ['run', box.write('c.json', `// mine\n${JSON_FLOW}`)], 'syntax', 'Remove this comment'],
  ['a no-break space', () => ['run', box.write('n.yaml', `name:\u00a0x\n${FLOW}`)], 'syntax', 'no-break space'],
  ['UTF-16', () => ['run', box.write('u.yaml', Buffer.from(`\uFEFF${FLOW}`, 'utf16le'))], 'syntax', 'as UTF-8'],
  ['inputs that are not JSON', () => ['run', flow, '--input', '{city: x}'], 'usage', '--input is not JSON'],
  ['a key twice in --input', () => ['run', flow, '--input', TWICE], 'syntax', '"city" is written twice'],
  ['a key twice in a file', () => ['run', flow, '--input-file', box.write('i.json', TWICE)], 'syntax', 'written twice'],
  ['an input of the wrong type', () => ['run', flow, '--input', '{"city": 1}'], 'invalid_input', 'city'],
  ['an empty input file', () => ['run', flow, '--input-file', box.write('i', '')], 'invalid_input', 'nothing in'],
  ['missing handlers', () => ['run', flow, '--handlers', box.path('h.js')], 'bad_handlers', 'no such file'],
  ['broken handlers', () => ['run', flow, '--handlers', box.write('h.ts', 'export {')], 'bad_handlers', 'h.ts'],
  ['a data folder that is a file', () => ['run', flow, '--data', flow], 'store_error', 'flow.yaml'],
])('refuses %s', async (_, args, code, cause) => {
  const plain = await box.eddy(args());
  expect(plain).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
  expect(plain.stderr).not.toMatch(/^\s+at /m);

  const reply = await box.eddy([...args(), '--json']);
  expect([reply.code, reply.stderr, reply.json.ok, reply.json.diagnostics[0].code]).toEqual([2, '', false, code]);
  expect(existsSync(box.data)).toBe(false);
});

it('gives the line and column of a fault in an input file', async () => {
  const file = box.write('inputs.yaml', 'city: a\ncity: b\n');
  const { json } = await box.eddy(['run', flow, '--input-file', file, '--json']);
  expect(json.diagnostics).toMatchObject([{ code: 'syntax', file, line: 2, column: 1 }]);
});

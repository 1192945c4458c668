import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkInputs, DIAGNOSTIC_CODES } from '#libs/flow';
import { compile, ROOT } from './support.js';

const page = readFileSync(join(ROOT, 'docs/diagnostics.md'), 'utf8');
const examples = [...page.matchAll(/^### `(\w+)`[^]*?```yaml\n([^]*?)```/gm)].map(([, code, flow]) => [code!, flow!]);

describe('docs/diagnostics.md', () => {
  it('has an example of every code', () => {
    expect(examples.map(([code]) => code).sort()).toEqual([...DIAGNOSTIC_CODES].sort());
  });

  it.each(examples)('the example of %s gives that code alone', (code, flow) => {
    const { diagnostics, bundle } = compile(flow);
    const inputs = bundle ? checkInputs(bundle.plans[bundle.entry]!, {}) : {};
    const all = [...diagnostics, ...('diagnostics' in inputs ? (inputs.diagnostics as typeof diagnostics) : [])];
    expect(all.map((diagnostic) => diagnostic.code)).toEqual([code]);
  });
});

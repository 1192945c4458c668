import { flowJsonSchema, toMermaid } from '#libs/flow';
import { Refusal, testFlowFile } from '#libs/sdk';
import { handlersOf } from '../open.js';
import { EXIT_FAILED, EXIT_REFUSED } from '../exit-codes.js';
import { diagnosticLines } from '../print/diagnostics.js';
import { figure, plural, styled, type Line } from '../print/text.js';
import type { Session } from '../session.js';

export async function validate(session: Session, file: string): Promise<number> {
  const unknownHandlers = session.options.handlers === undefined ? 'warning' : 'error';
  const { bundle, ...report } = session.validate(file, { unknownHandlers });
  const { ok, diagnostics, estimate, worst_case_steps } = report;
  await session.output.result(report, () => {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
    const facts = [ok ? 'valid' : plural(errors, 'error')];
    if (diagnostics.length > errors) facts.push(plural(diagnostics.length - errors, 'warning'));
    if (ok && worst_case_steps === undefined) facts.push(`an estimated ${plural(estimate, 'step')}`);
    if (ok && worst_case_steps !== undefined) facts.push(`at most ${plural(worst_case_steps, 'step')}`);
    return [...diagnosticLines(diagnostics), [styled(ok ? 'green' : 'red', `${file}: ${facts.join(', ')}`)]];
  });
  return ok ? 0 : EXIT_REFUSED;
}

export async function graph(session: Session, file: string): Promise<void> {
  const { bundle, diagnostics } = session.validate(file, { unknownHandlers: 'warning' });
  if (!bundle) throw new Refusal(diagnostics);
  const mermaid = toMermaid(bundle.plans[bundle.entry]!);
  await session.output.result({ mermaid }, () => mermaid.trimEnd().split('\n'));
}

export async function schema({ output }: Session): Promise<void> {
  const document = flowJsonSchema();
  await output.result(document, () => JSON.stringify(document, null, 2).split('\n'));
}

export async function test({ options, output }: Session, ...paths: string[]): Promise<number> {
  const handlers = await handlersOf(options);
  const files: Awaited<ReturnType<typeof testFlowFile>>[] = [];
  for (const path of paths) files.push(await testFlowFile(path, { handlers }));
  const cases = files.flatMap((file) => file.cases);
  const failed = cases.filter(({ passed }) => !passed).length;
  const passed = cases.length - failed;

  await output.result({ ok: failed === 0, passed, failed, files }, function* (): Generator<Line> {
    for (const { file, cases } of files) {
      yield [styled('bold', file)];
      for (const { name, passed, differences } of cases) {
        yield ['  ', passed ? styled('green', '✓') : styled('red', '✗'), ` ${name}`];
        for (const line of differences.flatMap((text) => text.split('\n'))) yield `      ${line}`;
      }
    }
    yield [styled(failed === 0 ? 'green' : 'red', `${figure(passed)} passed, ${figure(failed)} failed`)];
  });
  return failed === 0 ? 0 : EXIT_FAILED;
}

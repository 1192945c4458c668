import { flowJsonSchema, toGraph, toMermaid, writeYaml, type Plan } from '#libs/flow';
import { readText, Refusal, testFlowFile } from '#libs/sdk';
import { dataIn } from '../arguments.js';
import { handlersOf } from '../open.js';
import { EXIT_FAILED, EXIT_REFUSED } from '../exit-codes.js';
import { diagnosticLines } from '../print/diagnostics.js';
import { figure, plural, styled, type Line } from '../print/text.js';
import type { Session } from '../session.js';

export async function validate(session: Session, file: string): Promise<number> {
  const unknownHandlers = session.options.handlers === undefined ? 'warning' : 'error';
  const { bundle, ...report } = session.validate(file, { unknownHandlers });
  const { ok, diagnostics, estimate, worst_case_steps, schedules = [] } = report;
  await session.output.result(report, () => {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
    const facts = [ok ? 'valid' : plural(errors, 'error')];
    if (diagnostics.length > errors) facts.push(plural(diagnostics.length - errors, 'warning'));
    if (ok && worst_case_steps === undefined) facts.push(`an estimated ${plural(estimate, 'step')}`);
    if (ok && worst_case_steps !== undefined) facts.push(`at most ${plural(worst_case_steps, 'step')}`);
    const ticks = schedules.map(
      ({ cron, timezone, next }) => `  ${cron} in ${timezone} fires next at ${next.join(', ') || 'no time'}`,
    );
    return [...diagnosticLines(diagnostics), [styled(ok ? 'green' : 'red', `${file}: ${facts.join(', ')}`)], ...ticks];
  });
  return ok ? 0 : EXIT_REFUSED;
}

export async function graph(session: Session, file: string): Promise<void> {
  const mermaid = toMermaid(planOf(session, file));
  await session.output.result({ mermaid }, () => mermaid.trimEnd().split('\n'));
}

export async function convert(session: Session, file: string): Promise<void> {
  const { pipeline, handlers } = planOf(session, file);
  if (pipeline) throw Refusal.of('usage', `${file} is a pipeline, and only a nested flow can be written as a graph.`);
  const converted = toGraph(dataIn(readText(file), file), handlers);
  await session.output.result(converted, () => writeYaml(converted).slice(0, -1).split('\n'));
}

function planOf(session: Session, file: string): Plan {
  const { bundle, diagnostics } = session.validate(file, { unknownHandlers: 'warning' });
  if (!bundle) throw new Refusal(diagnostics);
  return bundle.plans[bundle.entry]!;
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

import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { copyJson } from '#libs/json';
import { parseData } from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { FlowLoader, type FlowSource } from '../flow-loader.js';
import { readText } from '../read-text.js';
import { registryOf } from '../registry-of.js';
import { checkCase } from './check-case.js';
import { Checker } from './checker.js';
import { NodeNames } from './node-names.js';
import { runCase } from './run-case.js';
import type { Subject } from './subject.js';
import type { FlowCase, FlowTestOptions, FlowTestResult, TestFileReport } from './types.js';

export async function testFile(file: string, options: FlowTestOptions): Promise<TestFileReport> {
  const parsed = parseData(readText(file), file);
  if ('diagnostics' in parsed) throw new Refusal(parsed.diagnostics.map((diagnostic) => ({ ...diagnostic, file })));

  const checker = new Checker(parsed.locate, file);
  const written = checker.mapping(parsed.value, [], ['flow', 'cases']);
  checker.conclude();
  const path = checker.text(written.flow, ['flow']);
  const cases = checker.list(written.cases, ['cases'], 1);
  checker.conclude();

  const flow = isAbsolute(path) ? path : join(dirname(file), path);
  if (!existsSync(flow)) checker.refuse(['flow'], `names ${flow}, and there is no such file.`, 'unknown_flow');
  checker.conclude();
  const subject = subjectOf(flow, options);
  const checked = cases.map((given, index) => checkCase(checker, subject, given, ['cases', index]));
  checker.conclude();

  const report: TestFileReport = { file, flow, cases: [] };
  for (const [index, testCase] of checked.entries()) {
    const { differences } = await runCase(subject, testCase);
    report.cases.push({ name: testCase.name ?? `case ${index + 1}`, passed: differences.length === 0, differences });
  }
  return report;
}

export async function testCase(flow: FlowSource, given: FlowCase, options: FlowTestOptions): Promise<FlowTestResult> {
  const copy = copyJson(given);
  if ('problem' in copy) throw Refusal.of('schema', copy.problem);
  const checker = new Checker();
  const subject = subjectOf(flow, options);
  const checked = checkCase(checker, subject, copy.value, []);
  checker.conclude();

  const { result, differences } = await runCase(subject, checked);
  if (differences.length === 0) return result!;
  const heading = `${checked.name ?? subject.names.entry.name}: the run is not as expected.`;
  throw new Error([heading, ...differences].join('\n  '));
}

function subjectOf(flow: FlowSource, options: FlowTestOptions): Subject {
  const registry = registryOf(options);
  const { bundle, diagnostics } = new FlowLoader(registry.declarations, options.flows ?? {}).load(flow, 'warning');
  if (!bundle) throw new Refusal(diagnostics.filter(({ code }) => code !== 'unknown_handler'));
  return { bundle, registry, names: new NodeNames(bundle) };
}

import type { FlowSource } from '../flow-loader.js';
import type { FlowCase, FlowTestOptions, FlowTestResult, TestFileReport } from './types.js';

export type { CallMade, FlowCase, FlowTestOptions, FlowTestResult, Mock, TestFileReport } from './types.js';

/**
 * Runs each case of a test file, in memory and on a virtual clock.
 * @throws Refusal when the file or its flow is not valid.
 */
export function testFlowFile(file: string, options: FlowTestOptions = {}): Promise<TestFileReport> {
  return tester().testFile(file, options);
}

/**
 * Runs one case in the same way, for any test runner.
 * @throws Error that lists the differences, when the run is not as expected.
 * @throws Refusal when the case or the flow is not valid.
 */
export function testFlow(flow: FlowSource, testCase: FlowCase, options: FlowTestOptions = {}): Promise<FlowTestResult> {
  return tester().testCase(flow, testCase, options);
}

function tester(): typeof import('./tester.js') {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Loaded on demand, and import() fails under jest.
  return require('./tester.js') as typeof import('./tester.js');
}

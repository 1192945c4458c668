import { StepReports } from '../src/runs/step-reports.js';

function textAfter(...reports: [revision: number, index: number, data: any, attempt?: number][]) {
  const gathered = new StepReports();
  for (const [revision, index, data, attempt = 1] of reports)
    gathered.add({ run_id: 'r', key: 'a', attempt, index, revision, data });
  return gathered.textOf('a');
}

it('runs texts together, and gives any other value a line', () => {
  expect(textAfter([3, 0, 'Hel'], [3, 1, 'lo'], [4, 2, { page: 1 }])).toBe('Hello\n{"page":1}\n');
});

it('passes over the reports that a feed repeats, and marks a gap', () => {
  expect(textAfter([3, 0, 'a'], [3, 1, 'b'], [3, 0, 'a'], [3, 1, 'b'], [3, 3, 'd'])).toBe('ab\n…\nd');
});

it('starts again with each call of the handler', () => {
  expect(textAfter([3, 0, 'a'], [6, 1, 'b', 2])).toBe('…\nb');
  expect(textAfter([3, 0, 'a'], [3, 1, 'b'], [5, 0, 'c'])).toBe('c');
});

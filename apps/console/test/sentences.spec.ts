import { sentenceOf } from '../src/runs/sentences.js';

it('says which run a retry follows, and what it waits for again', () => {
  const started = (fields: object) => sentenceOf({ type: 'run_started', flow: 'order', ...fields } as any);
  expect(started({})).toBe('A run of order started.');
  expect(started({ retry_of: 'r1', waits_again: ['ask', 'paid'] })).toBe(
    'A run of order started, as a retry of r1. It waits again for ask, paid.',
  );
});

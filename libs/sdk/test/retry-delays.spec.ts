import { testFlow } from '#libs/sdk';
import { chain } from './shop.js';

it.each([
  [{ delay_seconds: 200 }, 200 + 300],
  [{ delay_seconds: 3600 }, 3600 + 3600],
  [{ delay_seconds: 3600, max_delay_seconds: 5000 }, 3600 + 5000],
])('pauses between three attempts with %j for %d seconds in all', async (retry, seconds) => {
  const flow = chain({ a: { handler: 'echo', retry: { attempts: 3, jitter: 0, ...retry } } });
  const { run } = await testFlow(flow, { mocks: { a: { error: 'down' } }, expect: { status: 'failed' } });
  expect(Date.parse(run.ended_at!) - Date.parse(run.started_at)).toBe(seconds * 1000);
});

import { Tally } from './tally.js';

it('calls each step once when processes start the same run in the same new folder', async () => {
  const tally = new Tally(200);
  const replies = await Promise.all([1, 2, 3].map(() => tally.run('r').ended));
  await tally.audit();
  for (const reply of replies) await tally.expectWhole('r', reply);
  expect(Math.max(...tally.calls.values())).toBe(1);
});

it('calls each step once when two processes write different runs at once', async () => {
  const tally = new Tally(400);
  const ids = ['a', 'b'];
  const replies = await Promise.all(ids.map((id) => tally.run(id).ended));
  await tally.audit();
  for (const [index, id] of ids.entries()) await tally.expectWhole(id, replies[index]!);
  expect(Math.max(...tally.calls.values())).toBe(1);
});

it('lets the other process finish when the owner is killed, with only the steps in flight called again', async () => {
  const tally = new Tally(600);
  let killed = false;
  const onCall = (calls: number, kill: () => void) => {
    if (calls !== 300 || killed) return;
    killed = true;
    kill();
  };
  const replies = await Promise.all([1, 2].map(() => tally.run('r', { onCall }).ended));
  await tally.audit();
  expect(replies.filter(({ signal }) => signal === 'SIGKILL')).toHaveLength(1);
  await tally.expectWhole(
    'r',
    replies.find(({ signal }) => !signal)!,
  );
  expect([...tally.calls.values()].filter((calls) => calls > 1).length).toBeLessThanOrEqual(4);
});

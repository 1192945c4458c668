import type { Handlers } from '#libs/sdk';

export default {
  add_one: ({ n }: { n: number }) => Promise.resolve(n + 1),
  rows: ({ n }: { n: number }) => Array.from({ length: n }, (_, id) => ({ id, name: `row ${id}`, tags: ['a', 'b'] })),
  orders: ({ n }: { n: number }, { runId }: { runId: string }) =>
    Array.from({ length: n }, (_, index) => ({
      id: `${runId}-${index}`,
      n: index + 0.5,
      tags: ['a', 'b'],
      at: { x: index },
    })),
  text: ({ n }: { n: number }, { runId }: { runId: string }) => Buffer.alloc(n, runId).toString(),
  flag: () => ({ verdict: 'flag' }),
} satisfies Handlers;

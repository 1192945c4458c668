import type { Handlers } from '#libs/sdk';

export default {
  add_one: ({ n }: { n: number }) => Promise.resolve(n + 1),
  rows: ({ n }: { n: number }) => Array.from({ length: n }, (_, id) => ({ id, name: `row ${id}`, tags: ['a', 'b'] })),
  flag: () => ({ verdict: 'flag' }),
} satisfies Handlers;

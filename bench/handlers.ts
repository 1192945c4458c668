import type { Handlers } from '#libs/sdk';

/** Each line is about 100 bytes of JSON. */
export function orderOf(n: number, lines: number): object {
  const lineAt = (_: unknown, at: number): object => ({
    sku: `sku-${n}-${at}`,
    title: `Replacement part ${(n * 7919 + at) % 1000003}`,
    cents: ((n + 1) * (at + 13)) % 9973,
    quantity: at,
  });
  return { order: `order-${n}`, lines: Array.from({ length: lines }, lineAt) };
}

export default {
  order: ({ n }: { n: number }) => orderOf(n, 48),
  reorder: ({ n }: { n: { lines: { quantity: number }[] } }) =>
    Promise.resolve({ ...n, lines: n.lines.map((line) => ({ ...line, quantity: line.quantity + 1 })) }),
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

import fc from 'fast-check';
import { Leases, now } from '../src/leases.js';
import { shareOut } from '../src/sticky.js';
import { partitioner } from '../src/topics.js';

it('gives each partition to one member, evenly, whatever they claim', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 40 }), fc.array(fc.array(fc.nat(50)), { minLength: 1 }), (count, held) => {
      const shares = shareOut(count, held);
      expect(shares.flat().sort((a, b) => a - b)).toEqual([...Array(count).keys()]);
      const sizes = shares.map(({ length }) => length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }),
    { seed: 6 },
  );
});

it('moves partitions only to a member that joins, or from one that leaves', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 64 }), fc.integer({ min: 2, max: 9 }), (count, members) => {
      const before = shareOut(count, Array(members).fill([]));
      const joined = shareOut(count, [[], ...before]).slice(1);
      joined.forEach((share, index) => expect(before[index]).toEqual(expect.arrayContaining(share)));
      const left = shareOut(count, before.slice(1));
      left.forEach((share, index) => expect(share).toEqual(expect.arrayContaining(before[index + 1]!)));
    }),
    { seed: 6 },
  );
});

it('claims nothing on a lease that has run out, but gives nothing away', () => {
  const leases = Leases.of(3);
  const inAnotherThread = new Leases(leases.memory);
  inAnotherThread.set([0], now() + 3_600_000_000_000n);
  inAnotherThread.set([1], now());
  expect([leases.held, leases.given]).toEqual([[0], [0, 1]]);
});

it('finds the partitions that Kafka’s Java client does', () => {
  expect(['r1', 'nightly-42', 'k-0123456789abcdefghijklmnopq', 'été'].map(partitioner(32))).toEqual([28, 5, 5, 25]);
});

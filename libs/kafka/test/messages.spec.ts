import fc from 'fast-check';
import type { PositionedBatch } from '#libs/event-store';
import { Changes } from '#libs/history';
import { messagesOf, readMessage } from '../src/messages.js';
import { SEND_BYTES_MAX } from '../src/publisher.js';

const batchOf = (stream: string, events: object[]) =>
  ({ stream, after: 0, version: 1, position: '9', events }) as PositionedBatch;
const relayed = (batch: PositionedBatch) => [...messagesOf(batch)].map(({ value }) => readMessage(value)!);

it.each([
  ['run-r1', 'r1'],
  ['inbox-r1', 'r1'],
  ['run-acme/r1~sub#1~deeper#2', 'r1'],
  ['gate-acme/abc', 'gate-acme/abc'],
  ...['secrets', 'directory', 'flows', 'flows-acme/', 'vars', 'plan-abc', 'snapshot-1-r1'].map((name) => [
    name,
    undefined,
  ]),
])('gives %s the key %s', (stream, key) => {
  expect([...messagesOf(batchOf(stream!, [{ type: 'any' }]))][0]?.key).toBe(key);
});

it('keeps every event, in order and in small messages, whatever they hold', () => {
  const text = fc
    .tuple(fc.constantFrom('a', '\0', '😀', '\ud800'), fc.nat(20_000))
    .map(([unit, count]) => unit.repeat(count));
  const value = fc.oneof(text, fc.array(text, { maxLength: 3 }), fc.jsonValue());
  const event = fc.record({
    type: fc.constant('any'),
    inputs: value,
    vars: value,
    error: fc.record({ message: text }),
  });
  fc.assert(
    fc.property(fc.array(event, { minLength: 1, maxLength: 60, size: 'max' }), (events) => {
      let after = 0;
      for (const { value } of messagesOf(
        batchOf(
          'run-r1',
          events.map((one, n) => ({ ...one, n })),
        ),
      )) {
        expect(value.length).toBeLessThan(SEND_BYTES_MAX);
        const message = JSON.parse(String(value));
        expect(message.after).toBe(after);
        for (const { n } of message.events) expect(n).toBe(after++);
      }
      expect(after).toBe(events.length);
    }),
    { seed: 6, numRuns: 30 },
  );
});

it('names what it cuts, and leaves the read models all that they need', () => {
  const large = '😀'.repeat(1_000_000);
  const batch = batchOf('run-r1', [
    {
      type: 'run_started',
      flow: 'f',
      owner: 'o',
      at: 1,
      inputs: { large },
      gates: { key: large },
      parent: { id: 'p' },
    },
    { type: 'approval_requested', key: 'ask#1', prompt: `a${large}` },
    { type: 'run_ended', ending: { status: 'failed', error: { code: 'step_error', message: large } } },
  ]);
  const [direct, throughKafka] = [new Changes(), new Changes()];
  direct.add(batch);
  for (const message of relayed(batch)) throughKafka.add(message);
  expect(throughKafka).toEqual(direct);
  expect(relayed(batch)[0]!.events).toMatchObject([
    { inputs: null, cut: ['inputs', 'gates.key'] },
    { prompt: `a${'😀'.repeat(1023)}`, cut: ['prompt'] },
    { cut: ['ending.error.message'] },
  ]);
});

// handlers.py has the same handlers, and suite.ts says what each must do.
import { once } from 'node:events';

const notes = new Map();

export default {
  same: ({ value }) => value,
  nothing: () => {},
  twice: ({ n }) => BigInt(n) * 2n,
  binary: () => ({ file: Buffer.from('hé') }),
  context: (_, { runId, key, attempt, idempotencyKey, undoes = null }) => ({
    run_id: runId,
    key,
    attempt,
    idempotency_key: idempotencyKey,
    undoes,
  }),
  route: { outcomes: ['left'], run: ({ to }, ctx) => ctx.outcome(to, { went: to }) },
  decline: ({ retryable, unsure, pause }, ctx) =>
    ctx.fail('Declined.', { code: 51 }, { retryable, unsure, retryAfterSeconds: pause }),
  throws({ message }) {
    throw new Error('Outer', { cause: new Error(message) });
  },
  drops({ refused }) {
    throw Object.assign(new Error('No connection'), { code: refused ? 'ECONNREFUSED' : 'ECONNRESET' });
  },
  garbles({ how }) {
    const circle = {};
    circle.self = circle;
    return { nan: NaN, circle, function: () => {}, large: 'x'.repeat(9 * 1024 * 1024) }[how];
  },
  typed: {
    required: ['n'],
    params: { type: 'object', properties: { n: { type: 'integer' } } },
    returns: { type: 'object', properties: { half: { type: 'integer' } }, additionalProperties: false },
    run: ({ n }) => ({ half: n / 2 }),
  },
  paid: {
    price: { per_call: 1 },
    run(_, ctx) {
      for (const credits of [0.25, 0.5]) ctx.charge(credits);
      throw new Error('After the charge');
    },
  },
  async count({ to }, ctx) {
    const next = (ctx.lastCheckpoint?.at ?? 0) + 1;
    await ctx.checkpoint({ at: next });
    return next < to ? ctx.fail('Not yet.') : next;
  },
  talk({ words }, ctx) {
    for (const word of words) ctx.progress({ word });
    ctx.log.debug('Begun.');
    ctx.log(words[0]);
    ctx.log.warn('Said all.', { words: words.length });
    return words[0];
  },
  async linger({ name }, ctx) {
    notes.set(name, 'begun');
    await once(ctx.signal, 'abort');
    notes.set(name, ctx.signal.reason.name === 'TimeoutError' ? 'timeout' : 'cancelled');
    return 'late';
  },
  note: ({ name }) => notes.get(name),
  async meet({ name, of }) {
    notes.set(name, (notes.get(name) ?? 0) + 1);
    while (notes.get(name) < of) await new Promise((resolve) => setTimeout(resolve, 5));
  },
};

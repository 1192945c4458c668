import { setTimeout as sleep } from 'node:timers/promises';

const ORDERS = { north: [120, 80, 95], south: [300, 105] };

/** Stands in for a model: it follows one plan, whatever the task. A real one would be sent the task and the turns. */
function reply(turns) {
  const results = (turn) => turns[turn].results.map(({ result }) => result);
  const call = (name, args) => ({ name, args });
  switch (turns.length) {
    case 0:
      return ['I will fetch the orders of both shops.', Object.keys(ORDERS).map((shop) => call('orders', { shop }))];
    case 1:
      return ['Now I will work out their spread.', [call('spread', { values: results(0).flat() })]];
    case 2:
      return ['I will mail the figures.', [call('mail', { to: 'finance@shop.example', text: summary(results(1)[0]) })]];
    default:
      return [`${summary(results(1)[0])} ${results(2)[0].sent ? 'Finance has it.' : 'I have mailed nobody.'}`, []];
  }
}

const summary = ({ median, deviation }) => `The median order was ${median}, and the deviation ${deviation}.`;

export default {
  model: {
    price: { per_call: 1 },
    async run({ turns }, ctx) {
      const [text, tool_calls] = reply(turns);
      for (const token of text.split(/(?<= )/)) {
        await sleep(15, undefined, { signal: ctx.signal });
        ctx.progress({ token });
        ctx.charge(0.5);
      }
      return { text, tool_calls };
    },
  },

  orders: ({ shop }, ctx) => ORDERS[shop] ?? ctx.fail(`There is no shop named ${shop}.`),

  // A mail service that is given the key sends one mail, however often the step is called.
  mail: ({ to }, ctx) => ({ sent: true, to, id: ctx.idempotencyKey }),
};

import { createHmac } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { verify } from '../src/triggers/senders.js';
import { chain, serveHere, type TestServer } from './support.js';

const SECRET = `whsec_${Buffer.from('the key of all the senders').toString('base64')}`;
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
let server: TestServer;

type Headers = Record<string, string>;
type Sign = (body: string, id: string, time: number, secret: string) => Headers;

const hmac = (secret: string, text: string) => createHmac('sha256', secret).update(text);
const SIGNERS = {
  github: (body, id, _, secret) => ({
    'x-hub-signature-256': `sha256=${hmac(secret, body).digest('hex')}`,
    'x-github-delivery': id,
  }),
  stripe: (payload, _, timestamp, secret) => ({
    'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp }),
  }),
  slack: (body, _, time, secret) => ({
    'x-slack-request-timestamp': String(time),
    'x-slack-signature': `v0=${hmac(secret, `v0:${time}:${body}`).digest('hex')}`,
  }),
  shopify: (body, id, _, secret) => ({
    'x-shopify-hmac-sha256': hmac(secret, body).digest('base64'),
    'x-shopify-event-id': id,
    'x-shopify-topic': 'orders/create',
  }),
  standard: (body, id, time, secret) => ({
    'webhook-id': id,
    'webhook-timestamp': String(time),
    'webhook-signature': new Webhook(secret).sign(id, new Date(time * 1000), body),
  }),
  token: (_, id, __, secret) => ({ authorization: `Bearer ${secret}`, 'idempotency-key': id }),
} satisfies Record<string, Sign>;
type Name = keyof typeof SIGNERS;
const NAMES = Object.keys(SIGNERS) as Name[];

const now = () => Math.floor(Date.now() / 1000);
const bodyOf = (id: string) => JSON.stringify({ id, event_id: id, note: 'café ☕' }, null, 2);
const signed = (sender: Name, body: string, id: string, { time = now(), secret = SECRET } = {}): Headers =>
  SIGNERS[sender](body, id, time, secret);
const post = (flow: string, body: string | Buffer, headers: Headers) =>
  server.call(`POST /hooks/default/${flow}`, {
    key: null,
    body,
    headers: { 'content-type': 'application/json', ...headers },
  });
const deliver = (sender: Name, id: string, options = {}) =>
  post(sender, bodyOf(id), signed(sender, bodyOf(id), id, options));
const requestOf = async (id: string): Promise<any> => (await server.client.runs.get(id, { wait: 30 })).outputs!.request;
const count = async () => (await server.client.runs.list({ limit: 1000 })).items.length;

function commit(name: string, webhook: object) {
  const flow = chain({}, { outputs: { request: 'start' } });
  Object.assign(flow.nodes[0]!, { webhook: { secret: 'HOOK', ...webhook } });
  return server.client.flows.commit(name, flow);
}

beforeAll(async () => {
  server = await serveHere({ env: { EDDY_SECRET_HOOK: SECRET } });
  for (const sender of NAMES) await commit(sender, { sender });
});

it.each(NAMES)('takes a delivery of %s once, and keeps no credential', async (sender) => {
  const first = await deliver(sender, 'a');
  expect(first.status).toBe(202);
  expect((await deliver(sender, 'a', { time: now() - 200 })).json).toEqual(first.json);
  expect((await deliver(sender, 'b')).json.id).not.toBe(first.json.id);
  const { body, headers } = await requestOf(first.json.id);
  expect(body.note).toBe('café ☕');
  expect(Object.keys(headers).filter((name) => /sign|hmac|auth/.test(name))).toEqual([]);
});

it.each(NAMES)('refuses what %s did not send', async (sender) => {
  const before = await count();
  const replies = [await deliver(sender, 'c', { secret: 'whsec_b3RoZXI=' }), await post(sender, bodyOf('c'), {})];
  if (sender !== 'token') replies.push(await post(sender, bodyOf('d'), signed(sender, bodyOf('c'), 'c')));
  if (['stripe', 'slack', 'standard'].includes(sender))
    for (const off of [-360, 360]) replies.push(await deliver(sender, 'c', { time: now() + off }));
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([401]));
  expect(await count()).toBe(before);
});

it('refuses a changed id or time, and logs a signature that is only out of date', async () => {
  const headers = signed('standard', '{}', 'e');
  for (const change of [{ 'webhook-id': 'f' }, { 'webhook-timestamp': String(now() + 9) }] as Headers[])
    expect((await post('standard', '{}', { ...headers, ...change })).status).toBe(401);
  server.log.length = 0;
  await deliver('stripe', 'e', { time: now() - 400 });
  expect(server.log).toContainEqual(expect.objectContaining({ flow: 'stripe', msg: expect.stringMatching(/300 s/) }));
});

it('takes any one of several signatures, as during a change of secret', async () => {
  const [body, time] = [bodyOf('g'), now()];
  const both = (sender: Name, name: string) =>
    ['whsec_b2xk', SECRET].map((secret) => signed(sender, body, 'g', { time, secret })[name]!);
  const [old, current] = both('stripe', 'stripe-signature');
  const stripe = { 'stripe-signature': `${old},${current!.split(',')[1]},v0=00` };
  const standard = signed('standard', body, 'g', { time });
  standard['webhook-signature'] = both('standard', 'webhook-signature').join(' ');
  expect([(await post('stripe', body, stripe)).status, (await post('standard', body, standard)).status]).toEqual([
    202, 202,
  ]);
});

it("agrees with GitHub's published example", () => {
  const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
  const delivery = { headers: { 'x-hub-signature-256': signature }, bytes: Buffer.from('Hello, World!') };
  expect(verify(delivery, { sender: 'github' }, "It's a Secret to Everybody", 0)).toBe('genuine');
});

it('trusts no signature under a secret that decodes to nothing', () => {
  const signature = `v1,${hmac('', 'a.0.').digest('base64')}`;
  const headers = { 'webhook-id': 'a', 'webhook-timestamp': '0', 'webhook-signature': signature };
  expect(verify({ headers, bytes: Buffer.alloc(0) }, { sender: 'standard' }, 'whsec_', 0)).toBe('forged');
});

it('lets dedupe_expr and a header of its own replace those of the sender', async () => {
  await commit('gitlab', { sender: 'token', signature_header: 'X-Gitlab-Token', dedupe_expr: 'start.body.note' });
  const send = (id: string) => post('gitlab', bodyOf(id), { 'x-gitlab-token': SECRET, 'idempotency-key': id });
  const { json } = await send('a');
  expect((await send('b')).json).toEqual(json);
  expect(JSON.stringify(await requestOf(json.id))).not.toContain(SECRET);
});

it("tells apart the topics of one of Shopify's events", async () => {
  const paid = { ...signed('shopify', bodyOf('h'), 'h'), 'x-shopify-topic': 'orders/paid' };
  expect((await post('shopify', bodyOf('h'), paid)).json.id).not.toBe((await deliver('shopify', 'h')).json.id);
});

it("answers Slack's challenge and GitHub's ping without a run, if they are signed", async () => {
  const before = await count();
  const body = '{"type": "url_verification", "challenge": "<b>"}';
  expect(await post('slack', body, signed('slack', body, ''))).toMatchObject({
    status: 200,
    json: { challenge: '<b>' },
  });
  expect((await post('slack', body, {})).status).toBe(401);
  expect((await post('github', '{}', { ...signed('github', '{}', 'i'), 'x-github-event': 'ping' })).status).toBe(200);
  expect(await count()).toBe(before);
});

it("gives GitHub's form the body of its JSON", async () => {
  const form = new URLSearchParams({ payload: bodyOf('j') }).toString();
  const { json } = await post('github', form, { ...signed('github', form, 'j'), ...FORM });
  expect((await requestOf(json.id)).body).toEqual(JSON.parse(bodyOf('j')));
});

it("gives Slack's commands an empty 200, and one run each", async () => {
  const before = await count();
  const form = 'command=%2Fship&text=7&trigger_id=1.2';
  for (let sent = 0; sent < 2; sent++)
    expect(await post('slack', form, { ...signed('slack', form, ''), ...FORM })).toMatchObject({
      status: 200,
      text: '',
    });
  expect(await count()).toBe(before + 1);
});

describe('a multipart body', () => {
  async function encoded(form: FormData) {
    const response = new Response(form);
    const headers = { authorization: SECRET, 'content-type': response.headers.get('content-type')! };
    return [Buffer.from(await response.arrayBuffer()), headers] as const;
  }

  it('becomes data', async () => {
    const form = new FormData();
    const long = 'é'.repeat(600_000);
    for (const [name, value] of Object.entries({ to: 'a', naïve: long, constructor: 'x' })) form.append(name, value);
    form.append('to', 'b');
    form.append('clip', new Blob([Buffer.of(0xff, 0, 1)], { type: 'audio/wav' }), 'né.wav');
    form.append('to', new Blob([]), 'empty');
    const { json } = await post('token', ...(await encoded(form)));
    expect((await requestOf(json.id)).body).toEqual({
      to: ['a', 'b', { base64: '', content_type: 'application/octet-stream', filename: 'empty' }],
      naïve: long,
      constructor: 'x',
      clip: { base64: '/wAB', content_type: 'audio/wav', filename: 'né.wav' },
    });
  });

  it('gets 400 wherever it is cut, or without its boundary', async () => {
    const form = new FormData();
    form.append('a', 'text');
    form.append('b', new Blob(['bytes']), 'b.bin');
    const [bytes, headers] = await encoded(form);
    const replies = [await post('token', bytes, { ...headers, 'content-type': 'multipart/form-data' })];
    for (let end = 1; end < bytes.length - 4; end += 7)
      replies.push(await post('token', bytes.subarray(0, end), headers));
    expect(new Set(replies.map(({ json }) => json.code))).toEqual(new Set(['bad_body']));
  });
});

import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { PlanWebhook } from '#libs/flow';
import { getKey, isJsonObject, type Json } from '#libs/json';

/** What a sender's checks read of a request. */
export interface Delivery {
  headers: IncomingHttpHeaders;
  bytes: Buffer;
}

/** A delivery is genuine if any of the `given` texts is the `expected` one. */
interface Proof {
  given: string[];
  expected: string;
  /** The signature covers this time, in seconds since 1970. */
  time?: string;
}

/** How one service signs and names its deliveries. */
export interface Sender {
  proofOf(delivery: Delivery, secret: string, signatureHeader?: string): Proof;
  /** Gives what the sender's repeats of this delivery share. */
  idOf?(delivery: Delivery, body: Json): Json | undefined;
  /** Gives the answer to a request that only tests the address. */
  answerToProbe?(delivery: Delivery, body: Json): Json | undefined;
  /** A form of this sender holds its JSON in the field `payload`. */
  wrapsJsonInForms?: true;
  /** This sender takes only an empty 200 as the receipt of a form, and shows any body to its user. */
  wantsEmptyReceipt?: true;
  /** By default a reply is awaited this long, which is less than the sender waits. */
  replySeconds: number;
}

export const TOLERANCE_SECONDS = 300;

const plain: Sender = {
  proofOf: (delivery, secret, signatureHeader = 'x-hub-signature-256') => ({
    given: [headerOf(delivery, signatureHeader).toLowerCase().replace('sha256=', '')],
    expected: hmacOf(secret, '', delivery, 'hex'),
  }),
  replySeconds: 8,
};

const SENDERS: Record<NonNullable<PlanWebhook['sender']>, Sender> = {
  github: {
    ...plain,
    idOf: (delivery) => headerOf(delivery, 'x-github-delivery'),
    answerToProbe: (delivery) => (headerOf(delivery, 'x-github-event') === 'ping' ? null : undefined),
    wrapsJsonInForms: true,
  },
  stripe: {
    proofOf(delivery, secret) {
      const items = headerOf(delivery, 'stripe-signature').split(',');
      const time = valuesAfter('t=', items).at(-1) ?? '';
      return { given: valuesAfter('v1=', items), expected: hmacOf(secret, `${time}.`, delivery, 'hex'), time };
    },
    idOf: (_, body) => fieldOf(body, 'id'),
    replySeconds: 8,
  },
  slack: {
    proofOf(delivery, secret) {
      const time = headerOf(delivery, 'x-slack-request-timestamp');
      const given = valuesAfter('v0=', [headerOf(delivery, 'x-slack-signature')]);
      return { given, expected: hmacOf(secret, `v0:${time}:`, delivery, 'hex'), time };
    },
    idOf: (_, body) => fieldOf(body, 'event_id') ?? fieldOf(body, 'trigger_id'),
    answerToProbe(_, body) {
      if (fieldOf(body, 'type') === 'url_verification') return { challenge: fieldOf(body, 'challenge') ?? null };
      return fieldOf(body, 'ssl_check') === undefined ? undefined : null;
    },
    wrapsJsonInForms: true,
    wantsEmptyReceipt: true,
    replySeconds: 2.5,
  },
  shopify: {
    proofOf: (delivery, secret) => ({
      given: [shopifyHeaderOf(delivery, 'hmac-sha256')],
      expected: hmacOf(secret, '', delivery, 'base64'),
    }),
    idOf(delivery) {
      const id = shopifyHeaderOf(delivery, 'event-id') || shopifyHeaderOf(delivery, 'webhook-id');
      // One action in a shop has one event id under all the topics that it touches.
      return id && [shopifyHeaderOf(delivery, 'topic'), id];
    },
    replySeconds: 4,
  },
  standard: {
    proofOf(delivery, secret) {
      const key = Buffer.from(secret.trim().replace(/^whsec_/, ''), 'base64');
      const [id, time] = [standardHeaderOf(delivery, 'id'), standardHeaderOf(delivery, 'timestamp')];
      // Anyone could sign with a secret that decodes to nothing.
      const given = key.length === 0 ? [] : valuesAfter('v1,', standardHeaderOf(delivery, 'signature').split(' '));
      return { given, expected: hmacOf(key, `${id}.${time}.`, delivery, 'base64'), time };
    },
    idOf: (delivery) => standardHeaderOf(delivery, 'id'),
    replySeconds: 8,
  },
  token: {
    proofOf(delivery, secret, signatureHeader = 'authorization') {
      const value = headerOf(delivery, signatureHeader);
      return { given: value ? [value, value.replace(/^bearer +/i, '')] : [], expected: secret.trim() };
    },
    idOf: (delivery) => headerOf(delivery, 'idempotency-key'),
    replySeconds: 8,
  },
};

export function senderOf({ sender }: Pick<PlanWebhook, 'sender'>): Sender {
  return sender === undefined ? plain : SENDERS[sender];
}

/** Judges a delivery at the time `now`. One that is `stale` is correctly signed, but too long ago or ahead. */
export function verify(
  delivery: Delivery,
  webhook: Pick<PlanWebhook, 'sender' | 'signature_header'>,
  secret: string,
  now: number,
): 'genuine' | 'stale' | 'forged' {
  const { given, expected, time } = senderOf(webhook).proofOf(delivery, secret, webhook.signature_header);
  const wanted = hashOf(expected);
  if (!given.some((text) => timingSafeEqual(hashOf(text), wanted))) return 'forged';
  return time === undefined || Math.abs(Math.floor(now / 1000) - Number(time)) <= TOLERANCE_SECONDS
    ? 'genuine'
    : 'stale';
}

/** Hashes have one length, so comparing them does not give away a token's length. */
function hashOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function hmacOf(key: string | Buffer, prefix: string, { bytes }: Delivery, encoding: 'hex' | 'base64'): string {
  return createHmac('sha256', key).update(prefix).update(bytes).digest(encoding);
}

function headerOf({ headers }: Delivery, name: string): string {
  return String(headers[name.toLowerCase()] ?? '');
}

/** Shopify's newer deliveries drop the `X-`. */
function shopifyHeaderOf(delivery: Delivery, name: string): string {
  return headerOf(delivery, `x-shopify-${name}`) || headerOf(delivery, `shopify-${name}`);
}

/** Svix, which many services send through, has the same scheme under its own name. */
function standardHeaderOf(delivery: Delivery, name: string): string {
  return headerOf(delivery, `webhook-${name}`) || headerOf(delivery, `svix-${name}`);
}

function valuesAfter(prefix: string, items: string[]): string[] {
  return items.filter((item) => item.startsWith(prefix)).map((item) => item.slice(prefix.length));
}

function fieldOf(body: Json, name: string): Json | undefined {
  return isJsonObject(body) ? getKey(body, name) : undefined;
}

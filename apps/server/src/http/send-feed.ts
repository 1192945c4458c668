import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { FastifyReply } from 'fastify';
import type { Feed } from '../bus/message.js';
import type { Log } from '../core/log.js';

export const FEED_TYPE = 'text/event-stream';

const HEARTBEAT_MS = 15_000;
const CHUNK_LENGTH = 64 * 1024;
const HEADERS = { 'content-type': FEED_TYPE, 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** Sends a feed as server-sent events. It writes to the socket itself, so that a slow reader holds the feed back. */
export async function sendFeed({ events, over }: Feed, reply: FastifyReply, log: Log): Promise<void> {
  const { raw } = reply.hijack();
  raw.writeHead(200, HEADERS);
  const heartbeat = setInterval(() => raw.writableNeedDrain || raw.write(':\n\n'), HEARTBEAT_MS);
  try {
    let text = '';
    for await (const { id, event, data } of events) {
      text += `id: ${id}\nevent: ${event}\ndata: ${JSON.stringify(data)}\n\n`;
      // The feed never waits for the run without first telling its progress.
      if (event === 'event' && text.length < CHUNK_LENGTH) continue;
      if (!raw.write(text)) await once(raw, 'drain', { signal: over });
      text = '';
      await setImmediate();
    }
    raw.end();
  } catch (err) {
    if (!raw.writableNeedDrain && !raw.destroyed) log.warn({ err, url: reply.request.url }, 'A live feed broke off.');
    raw.destroy();
  } finally {
    clearInterval(heartbeat);
  }
}

import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Controller, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Bus } from '../bus/bus.js';
import { Log } from '../core/log.js';
import { Route, Sent } from '../http/route.js';
import { FollowRun } from './follow-run.query.js';

const HEARTBEAT_MS = 15_000;
const CHUNK_LENGTH = 64 * 1024;
const HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** It writes to the socket itself, so that a slow reader holds the feed back. */
@ApiTags('Runs')
@Controller()
export class LiveController {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  @Route('GET /v1/runs/:id/live', FollowRun, 'Follow a run to its end', {
    headers: { after: 'Last-Event-ID' },
    reply: { media: 'text/event-stream' },
  })
  async live(@Sent() query: FollowRun, @Res() reply: FastifyReply): Promise<void> {
    const { events, over } = await this.bus.send(query);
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
      if (!raw.writableNeedDrain && !raw.destroyed)
        this.log.warn({ err, run: query.input.id }, 'A live feed broke off.');
      raw.destroy();
    } finally {
      clearInterval(heartbeat);
    }
  }
}

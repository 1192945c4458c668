// The two ends of the call by which a live feed gets its steps' progress from the server that owns the run.
import { timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Param, Req, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { mask } from '#libs/handlers';
import { digest, Refusal, type StepProgress } from '#libs/runtime';
import type { Feed } from '../bus/message.js';
import { Infrastructure, type Peers } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { ProgressBoard, type ProgressReader } from '../core/progress-board.js';
import { Open } from '../http/guards.js';
import { sendFeed } from '../http/send-feed.js';

const PATH = '/v1/peers/progress';
const DATA = 'data: ';
/** A feed waits this long for the owner's recent reports before it goes on without them. */
const CATCH_UP_MS = 1000;
const RETRY_MS = 1000;
export const NO_RECENT = Number.MAX_SAFE_INTEGER;

@Controller()
@ApiExcludeController()
export class PeerProgressController {
  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly board: ProgressBoard,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  @Get(`${PATH}/:organisation/:id/:since`)
  @Open()
  async follow(
    @Param() { organisation, id, since }: Record<'organisation' | 'id' | 'since', string>,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { peers } = this.infrastructure;
    const hashed = (text: string): Buffer => Buffer.from(digest(text));
    if (!peers || !timingSafeEqual(hashed(request.headers.authorization ?? ''), hashed(`Bearer ${peers.token}`)))
      throw Refusal.of('unauthorised', 'This address is for the servers of a cluster.');
    this.lifecycle.demandRunning();
    const over = new AbortController();
    const { signal } = over;
    reply.raw.once('close', () => over.abort());
    this.lifecycle.stopping.addEventListener('abort', () => over.abort(), { signal });
    const events = reportsOf(this.board.read(organisation, id, Number(since), signal), once(signal, 'abort'));
    await sendFeed({ events, over: signal }, reply, this.log);
  }
}

/** A message with no report follows the recent ones. */
async function* reportsOf(reader: ProgressReader, over: Promise<unknown>): Feed['events'] {
  const message = (data: StepProgress | null): { id: number; event: string; data: unknown } => ({
    id: 0,
    event: 'step_progress',
    data: data && { ...data, data: mask(data.data) },
  });
  for (const report of reader.upTo(Infinity)) yield message(report);
  yield message(null);
  for await (const report of reader.during(over, Infinity)) yield message(report);
}

/** Feeds one reader from whichever other server owns a run. */
export class PeerProgress {
  #link: { owner: string; over: AbortController } | undefined;

  constructor(
    private readonly peers: Peers | undefined,
    private readonly path: [organisation: string, runId: string],
    private readonly reader: ProgressReader,
    private readonly signal: AbortSignal,
    private readonly log: Log,
  ) {
    signal.addEventListener('abort', () => this.#link?.over.abort());
  }

  /** Resolves once a new owner's recent reports, from a revision on, are in the reader. A run that sleeps has no owner. */
  async follow(owner: string | null, since: number): Promise<void> {
    if (!this.peers || owner === null || owner === this.#link?.owner || this.signal.aborted) return;
    this.#link?.over.abort();
    const peer = this.peers.find(owner);
    this.#link = peer && { owner, over: new AbortController() };
    if (!peer) return;
    const { signal } = this.#link!.over;
    await new Promise<void>((caughtUp) => {
      setTimeout(caughtUp, CATCH_UP_MS).unref();
      void this.#listen(peer, since, signal, caughtUp);
    });
  }

  async #listen(
    peer: { url: string; token: string },
    since: number,
    signal: AbortSignal,
    caughtUp: () => void,
  ): Promise<void> {
    const headers = { authorization: `Bearer ${peer.token}` };
    for (let tries = 0; !signal.aborted; tries++) {
      try {
        const url = [peer.url + PATH, ...this.path.map(encodeURIComponent), since].join('/');
        const { ok, status, body } = await fetch(url, { headers, signal });
        if (!ok) throw new Error(`It answered ${status}.`);
        since = NO_RECENT;
        for await (const line of createInterface({ input: Readable.fromWeb(body as never) })) {
          if (!line.startsWith(DATA)) continue;
          const report = JSON.parse(line.slice(DATA.length)) as StepProgress | null;
          if (report) this.reader.add(report);
          else caughtUp();
        }
      } catch (err) {
        if (tries === 0 && !signal.aborted)
          this.log.warn({ err, url: peer.url }, "Cannot get steps' progress from the server that owns their run.");
      }
      caughtUp();
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }
}

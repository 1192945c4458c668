import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { LiveEvent } from './resources.js';
import { ApiError, request, type ClientOptions } from './transport.js';

export interface LiveOptions {
  /** The revision that the reader has already. */
  after?: number;
  /** With false, the feed gives only progress and the end. */
  events?: boolean;
  signal?: AbortSignal;
}

const RECONNECT_MS = 1000;
const RECONNECTS_MAX = 30;

/** Follows a run to its end, and picks up where it was if the connection drops. */
export async function* follow(
  client: ClientOptions,
  runId: string,
  { after, events, signal }: LiveOptions,
): AsyncGenerator<LiveEvent> {
  for (let failures = 0; ; await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))) {
    try {
      const { body } = await request(client, 'FollowRun', { id: runId, after, events }, signal);
      for await (const { event, id, data } of body!
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())) {
        failures = 0;
        if (id !== undefined) after = Number(id);
        yield { event, data: JSON.parse(data) as unknown } as LiveEvent;
        if (event === 'end') return;
      }
    } catch (error) {
      const isRefusal = error instanceof ApiError && error.status >= 400 && error.status < 500;
      if (isRefusal || signal?.aborted || ++failures > RECONNECTS_MAX) throw error;
    }
  }
}

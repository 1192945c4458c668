// What a worker's main thread and its socket's thread say to each other. Text is a frame.

export interface SocketOptions {
  url: string;
  apiKey: string;
  frameBytesMax: number;
}

export type ToSocket =
  | string
  /** The frames that follow are for this connection, and are dropped if it has closed. */
  | { type: 'greeting'; connection: number }
  | { type: 'pong' }
  | { type: 'welcomed'; session: string; heartbeatSeconds: number };

export type FromSocket =
  | string
  | { type: 'opened'; connection: number }
  /** The main thread answers with `pong`, unless a handler is holding it. */
  | { type: 'ping' }
  | { type: 'closed'; reason: string }
  | { type: 'refused'; status: number; message: string };

// Runs in a thread of its own, so that heartbeats go on and a broken connection is made again while a handler holds the
// main thread. It reads none of the frames that it carries.
import { text } from 'node:stream/consumers';
import { parentPort, workerData } from 'node:worker_threads';
import { WebSocket } from 'ws';
import type { FromSocket, SocketOptions, ToSocket } from './socket-messages.js';

const PAUSE_MS_MIN = 50;
const HANDSHAKE_MS = 5000;
const SILENT_PERIODS_MAX = 5;

const { url, apiKey, frameBytesMax } = workerData as SocketOptions;
const port = parentPort!;
const tell = (message: FromSocket): void => port.postMessage(message);

let socket: WebSocket;
let connection = 0;
/** The main thread's frames are meant for this connection. */
let greeted = 0;
let pauseMs = PAUSE_MS_MIN;
let mainThread: 'free' | 'pinged' | 'busy' = 'free';
let session: string | undefined;
let bytesRead = (): number => 0;
let heard = { bytes: 0, silentPeriods: 0 };
let periodMs = 1000;
let heart = setInterval(beat, periodMs);

function connect(): void {
  let reason = 'the server closed the connection';
  const headers = { authorization: `Bearer ${apiKey}` };
  const own = new WebSocket(url, {
    headers,
    maxPayload: frameBytesMax,
    perMessageDeflate: false,
    handshakeTimeout: HANDSHAKE_MS,
  });
  socket = own;
  own.on('upgrade', (response) => (bytesRead = (): number => response.socket.bytesRead));
  own.on('open', () => {
    heard = { bytes: 0, silentPeriods: 0 };
    tell({ type: 'opened', connection: ++connection });
  });
  own.on('message', (data: Buffer) => tell(data.toString()));
  own.on('unexpected-response', (_, response) => {
    void text(response)
      .catch(() => '')
      .then((body) => {
        const status = response.statusCode!;
        reason = messageIn(body) ?? `the server answered ${status}`;
        if (status === 401 || status === 403) tell({ type: 'refused', status, message: reason });
        own.removeAllListeners('error').on('error', () => {});
        own.terminate();
      });
  });
  own.on('error', (error: NodeJS.ErrnoException) => (reason = error.message || String(error.code)));
  own.on('close', () => {
    tell({ type: 'closed', reason });
    setTimeout(connect, pauseMs);
    pauseMs = Math.min(pauseMs * 2, periodMs);
  });
}

function messageIn(body: string): string | undefined {
  try {
    const { message, detail } = JSON.parse(body) as { message?: string; detail?: string };
    return message ?? detail;
  } catch {
    return undefined;
  }
}

function sendHeartbeat(): void {
  const fields = { session: greeted === connection ? undefined : session, busy: mainThread === 'busy' || undefined };
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type: 'heartbeat', ...fields }));
}

/** Bytes count as signs of life, since a large frame may take long to arrive. */
function beat(): void {
  if (socket.readyState !== WebSocket.OPEN) return;
  if (mainThread === 'free') tell({ type: 'ping' });
  mainThread = mainThread === 'free' ? 'pinged' : 'busy';
  sendHeartbeat();
  const bytes = bytesRead();
  heard = { bytes, silentPeriods: bytes === heard.bytes ? heard.silentPeriods + 1 : 0 };
  if (heard.silentPeriods >= SILENT_PERIODS_MAX) socket.terminate();
}

port.on('message', (message: ToSocket) => {
  if (typeof message === 'string') {
    if (greeted === connection && socket.readyState === WebSocket.OPEN) socket.send(message);
  } else if (message.type === 'pong') {
    const wasBusy = mainThread === 'busy';
    mainThread = 'free';
    if (wasBusy) sendHeartbeat();
  } else if (message.type === 'greeting') {
    greeted = message.connection;
  } else {
    ({ session } = message);
    pauseMs = PAUSE_MS_MIN;
    clearInterval(heart);
    periodMs = message.heartbeatSeconds * 1000;
    heart = setInterval(beat, periodMs);
  }
});

connect();

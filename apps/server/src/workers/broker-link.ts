// The two ends of the connection over which a server gives its steps to a broker on another server.
import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import {
  FRAME_BYTES_MAX,
  LineWriter,
  readLine,
  type Broker,
  type BrokerView,
  type Order,
  type StepNews,
  type Workers,
} from '#libs/handlers';
import { silenceOf, transportOf, webSockets } from './sockets.js';
import type { Term } from './stored-roster.js';

export const BROKER_PATH = '/v1/workers/broker';
export const VIEW_PATH = '/v1/peers/workers';
const HANDSHAKE_MS = 5000;
const SILENT_TICKS_MAX = 5;

export interface Ticking {
  tick(): void;
  close(): void;
}

/** Has `workers` send its orders to the broker of this term, for as long as the connection lasts. */
export function linkToBroker(
  term: Term,
  organisation: string,
  workers: Workers,
  onClose: (error: Error | undefined) => void,
): Ticking {
  const socket = new (webSockets().WebSocket)(`${term.url}${BROKER_PATH}/${encodeURIComponent(organisation)}`, {
    headers: { authorization: `Bearer ${term.id}` },
    maxPayload: 2 * FRAME_BYTES_MAX,
    perMessageDeflate: false,
    handshakeTimeout: HANDSHAKE_MS,
  });
  let [isOver, silence] = [false, (): number => 0];
  const end = (error?: Error): void => {
    if (isOver) return;
    isOver = true;
    workers.detach();
    socket.terminate();
    onClose(error);
  };
  const writer = new LineWriter<Order>((frame) => socket.send(frame));
  socket.on('upgrade', (response) => (silence = silenceOf(response.socket)));
  socket.on('open', () => workers.attach((order) => writer.write(order)));
  socket.on('message', (frame: Buffer) => isOver || each<StepNews>(frame, workers.hear));
  socket.on('error', end).on('close', () => end());
  return { tick: () => keepAlive(socket, silence()), close: end };
}

export async function askBroker({ id, url }: Term, organisation: string): Promise<BrokerView> {
  const response = await fetch(`${url}${VIEW_PATH}/${encodeURIComponent(organisation)}`, {
    headers: { authorization: `Bearer ${id}` },
    signal: AbortSignal.timeout(HANDSHAKE_MS),
  });
  const body: unknown = await response.json();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return body as BrokerView;
}

/** Takes another server's orders. */
export function serveOwner(broker: Broker, socket: WebSocket, raw: Socket): Ticking {
  const transport = transportOf(socket);
  const writer = new LineWriter<StepNews>((frame) => transport.send(frame));
  const owner = { tell: (news: StepNews): void => writer.write(news) };
  const silence = silenceOf(raw);
  socket.on('message', (frame: Buffer) => each<Order>(frame, (order) => broker.order(owner, order)));
  socket.on('close', () => broker.dropOwner(owner));
  return { tick: () => keepAlive(socket, silence()), close: () => socket.terminate() };
}

function each<Message>(frame: Buffer, take: (message: Message) => void): void {
  for (const line of frame.toString().split('\n')) take(readLine<Message>(line).message);
}

function keepAlive(socket: WebSocket, silentTicks: number): void {
  if (silentTicks > SILENT_TICKS_MAX) socket.terminate();
  else if (socket.readyState === socket.OPEN) socket.ping();
}

import { once } from 'node:events';
import { WebSocket } from 'ws';
import { createWorker, type EddyWorker, type Handlers, type WorkerOptions } from '#libs/sdk';
import { until, type Reach } from './support.js';

const workers: EddyWorker[] = [];
const sockets: WebSocket[] = [];

afterEach(async () => {
  for (const socket of sockets.splice(0)) socket.terminate();
  await Promise.allSettled(workers.splice(0).map((worker) => worker.abort()));
});

export async function workerOf(server: Reach, handlers: Handlers, options: Partial<WorkerOptions> = {}) {
  const worker = createWorker({ url: server.url, apiKey: server.apiKey, handlers, log: () => {}, ...options });
  workers.push(worker);
  await worker.connected;
  return worker;
}

/** A worker that a test drives by hand. It sends heartbeats for as long as it is connected. */
export async function scriptedWorker(server: Reach, hello: object | undefined, key = server.apiKey) {
  const socket = new WebSocket(`${server.url}/v1/workers`, { headers: { authorization: `Bearer ${key}` } });
  sockets.push(socket);
  const inbox: any[] = [];
  let heartbeat = { type: 'heartbeat' };
  const send = (...messages: (object | string)[]) =>
    socket.send(messages.map((one) => (typeof one === 'string' ? one : JSON.stringify(one))).join('\n'));
  socket.on('message', (frame: Buffer) => {
    for (const message of String(frame)
      .split('\n')
      .map((line) => JSON.parse(line))) {
      if (message.type === 'heartbeat') send(heartbeat);
      else inbox.push(message);
    }
  });
  await once(socket, 'open');
  if (hello) send({ type: 'hello', protocol: 1, concurrency: 100, ...hello });
  const next = () => until(() => inbox.shift());
  const greeting = hello ? await next() : {};
  const beat = (fields: object) => send((heartbeat = { type: 'heartbeat', ...fields }));
  return { greeting, session: greeting.session as string, inbox, send, next, beat, cut: () => socket.terminate() };
}

/** Gives a promise with the function that resolves it. */
export function gate<Value = void>() {
  let open!: (value: Value) => void;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return { opened, open };
}

import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Transport } from '#libs/handlers';

/** The other side has this long to answer a close. */
const CLOSE_MS = 1000;

/** The library is loaded only when the first worker comes. */
export function webSockets(): typeof import('ws') {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- import() fails under jest.
  return require('ws') as typeof import('ws');
}

export function transportOf(socket: WebSocket): Transport {
  // An error is always followed by a close.
  socket.on('error', () => {});
  return {
    send: (frame) => socket.send(frame),
    close(): void {
      socket.close();
      setTimeout(() => socket.terminate(), CLOSE_MS).unref();
    },
  };
}

/** Gives a function to call at each tick, which says for how many ticks no byte has come. */
export function silenceOf(socket: Socket): () => number {
  let [bytes, ticks] = [0, 0];
  return () => {
    ticks = socket.bytesRead === bytes ? ticks + 1 : 0;
    bytes = socket.bytesRead;
    return ticks;
  };
}

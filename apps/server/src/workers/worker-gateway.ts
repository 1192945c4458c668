import { request as httpRequest, type IncomingMessage, type Server } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { pipeline } from 'node:stream';
import { Injectable } from '@nestjs/common';
import type { WebSocket, WebSocketServer } from 'ws';
import { FRAME_BYTES_MAX, SILENT_PERIODS_MAX, WorkerConnection } from '#libs/handlers';
import { Refusal } from '#libs/runtime';
import { demand, type Caller } from '../bus/caller.js';
import { isFault, problemOf } from '../bus/problem.js';
import { Directory } from '../core/directory.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { Settings } from '../settings.js';
import { BROKER_PATH, serveOwner, type Ticking } from './broker-link.js';
import { silenceOf, transportOf, webSockets } from './sockets.js';
import type { Term } from './stored-roster.js';
import { noBroker, type Office } from './workforce.js';
import { Workforces } from './workforces.js';

const WORKERS_PATH = '/v1/workers';
/** A server that passes a worker on sets this header, so that the worker is never passed in a circle. */
const PASSED_ON = 'eddy-passed-on';
const HANDSHAKE_MS = 4000;
const WORKERS_MAX = 10_000;

interface Upgrade {
  request: IncomingMessage;
  socket: Socket;
  head: Buffer;
}

/** Takes the WebSockets of workers, and of the other servers of a cluster. */
@Injectable()
export class WorkerGateway {
  #sockets: WebSocketServer | undefined;
  readonly #passedOn = new Set<Socket>();

  constructor(
    private readonly directory: Directory,
    private readonly tenants: Tenants,
    private readonly workforces: Workforces,
    private readonly lifecycle: Lifecycle,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {
    lifecycle.stopping.addEventListener('abort', () => this.#passedOn.forEach((socket) => socket.destroy()));
  }

  /** To be called once the server listens. */
  attach(server: Server): void {
    this.workforces.url = this.settings.advertisedUrl ?? urlOf(server.address() as AddressInfo);
    server.on('upgrade', (request: IncomingMessage, socket: Socket, head: Buffer) => {
      const upgrade = { request, socket, head };
      const path = request.url!.split('?')[0]!;
      const isOurs = path === WORKERS_PATH || path.startsWith(`${BROKER_PATH}/`);
      if (!isOurs) return serveWithoutUpgrade(server, upgrade);
      socket.on('error', () => {});
      const taking = path === WORKERS_PATH ? this.#takeWorker(upgrade) : this.#takeOwner(upgrade, path);
      taking.catch((error) => this.#refuse(socket, error));
    });
  }

  async #takeWorker(upgrade: Upgrade): Promise<void> {
    const { headers } = upgrade.request;
    const caller = await this.directory.authenticate(headers.authorization);
    demand(caller, { role: 'worker' });
    const { workforce } = this.tenants.of(caller.organisation);
    const term = await workforce.findBroker();
    this.lifecycle.demandRunning();
    const { office } = workforce;
    if (office && office.connections.size >= WORKERS_MAX)
      throw Refusal.of('too_many', 'An organisation may have at most 10,000 workers.');
    if (office)
      return this.#accept(upgrade, office, (socket) => this.#serveWorker(office, caller, socket, upgrade.socket));
    if (!term || headers[PASSED_ON]) throw noBroker();
    await this.#passOn(upgrade, term).catch((error: Error) => {
      workforce.warnOfBroker(term, error);
      throw noBroker();
    });
  }

  async #takeOwner(upgrade: Upgrade, path: string): Promise<void> {
    const organisation = decodeURIComponent(path.slice(BROKER_PATH.length + 1));
    const office = await this.workforces.officeFor(organisation, upgrade.request.headers.authorization);
    this.#accept(upgrade, office, (socket) => serveOwner(office.broker, socket, upgrade.socket));
  }

  #accept({ request, socket, head }: Upgrade, office: Office, serve: (socket: WebSocket) => Ticking): void {
    this.#sockets ??= new (webSockets().WebSocketServer)({
      noServer: true,
      clientTracking: false,
      maxPayload: 2 * FRAME_BYTES_MAX,
    });
    this.#sockets.handleUpgrade(request, socket, head, (accepted) => {
      const connection = serve(accepted);
      office.connections.add(connection);
      accepted.on('close', () => office.connections.delete(connection));
    });
  }

  #serveWorker({ broker }: Office, caller: Caller, socket: WebSocket, raw: Socket): Ticking {
    const connection = new WorkerConnection(broker, transportOf(socket), caller);
    const silence = silenceOf(raw);
    socket.on('message', (frame: Buffer) => connection.receive(frame.toString()));
    socket.on('close', () => connection.closed());
    return {
      tick: (): void => {
        const silentTicks = silence();
        if (this.directory.isRevoked(caller)) connection.refuse('unauthorised', 'The API key has been revoked.');
        else if (silentTicks > SILENT_PERIODS_MAX) connection.close();
        else connection.tick(silentTicks === 0);
      },
      close: () => connection.close(),
    };
  }

  /** Joins a worker's connection to the broker's server, byte for byte. */
  #passOn({ request, socket, head }: Upgrade, { url }: Term): Promise<void> {
    return new Promise((resolve, reject) => {
      const { host, ...headers } = request.headers;
      const send = url.startsWith('https:') ? httpsRequest : httpRequest;
      const onward = send(url + WORKERS_PATH, { headers: { ...headers, [PASSED_ON]: '1' }, agent: false });
      const timer = setTimeout(() => onward.destroy(new Error('it timed out')), HANDSHAKE_MS);
      onward.on('close', () => clearTimeout(timer)).on('error', reject);
      onward.on('response', ({ statusCode }) => onward.destroy(new Error(`it answered ${statusCode}`)));
      onward.on('upgrade', (response, broker, brokerHead) => {
        socket.write(Buffer.concat([headOf('HTTP/1.1 101 Switching Protocols', response.rawHeaders), brokerHead]));
        broker.setNoDelay().write(head);
        this.#passedOn.add(socket);
        pipeline(socket, broker, socket, () => {
          this.#passedOn.delete(socket);
          for (const end of [socket, broker]) end.destroy();
        });
        if (this.lifecycle.stopping.aborted) socket.destroy();
        resolve();
      });
      onward.end();
    });
  }

  #refuse(socket: Socket, err: unknown): void {
    const problem = problemOf(err);
    if (isFault(err, problem)) this.log.error({ err }, 'Cannot take a worker on.');
    const body = Buffer.from(JSON.stringify({ ...problem, message: problem.detail }));
    const headers = [
      'content-type',
      'application/problem+json',
      'content-length',
      `${body.length}`,
      'connection',
      'close',
    ];
    socket.end(Buffer.concat([headOf(`HTTP/1.1 ${problem.status} ${problem.title}`, headers), body]), () =>
      socket.destroy(),
    );
  }
}

/** Some clients offer an upgrade with every call, as Java's does to HTTP/2. Node then leaves the call to this listener. */
function serveWithoutUpgrade(server: Server, { request, socket, head }: Upgrade): void {
  const { method, url, httpVersion, rawHeaders } = request;
  const headers = rawHeaders.filter((_, index) => rawHeaders[index - (index % 2)]!.toLowerCase() !== 'upgrade');
  socket.unshift(Buffer.concat([headOf(`${method} ${url} HTTP/${httpVersion}`, headers), head]));
  server.emit('connection', socket);
}

/** The list has each header's name and then its value. */
function headOf(firstLine: string, headers: string[]): Buffer {
  const lines = headers.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  return Buffer.from(`${firstLine}\r\n${lines.join('')}\r\n`, 'latin1');
}

function urlOf({ address, port }: AddressInfo): string {
  const isAny = address === '0.0.0.0' || address === '::';
  const outer = Object.values(networkInterfaces())
    .flat()
    .find((one) => one?.family === 'IPv4' && !one.internal);
  const host = isAny ? (outer?.address ?? '127.0.0.1') : address;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

import { isIPv6 } from 'node:net';
import { promisify } from 'node:util';
import type { Server } from '@grpc/grpc-js';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Refusal } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { Directory } from '../core/directory.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Settings } from '../settings.js';

const DEFAULT_PORT = 50051;
const LINGER_MS = 2000;

/** The gRPC port. It is not a Nest microservice, whose streams buffer without bound for a slow reader. */
@Injectable()
export class GrpcServer implements OnApplicationShutdown {
  #server: Server | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly directory: Directory,
    private readonly bus: Bus,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  /** Gives the address, unless gRPC is switched off. */
  async listen(): Promise<string | undefined> {
    const { grpcPort, grpcHost, port: httpPort, bodyBytesMax } = this.settings;
    if (grpcPort === 'off') return undefined;
    const { ServerCredentials, logVerbosity, setLogVerbosity } = await import('@grpc/grpc-js');
    const { Service } = await import('./service.js');
    const { healthOf } = await import('./health.js');
    // grpc-js would print a port that is taken among the log's lines.
    setLogVerbosity(logVerbosity.NONE);
    const server = (this.#server = new Service(this.directory, this.bus, this.log).server(bodyBytesMax));
    healthOf(() => this.directory.sync(), this.lifecycle.stopping).addToServer(server);
    const host = isIPv6(grpcHost) ? `[${grpcHost}]` : grpcHost;
    const bind = (port: number): Promise<number> =>
      promisify(server.bindAsync.bind(server))(`${host}:${port}`, ServerCredentials.createInsecure());
    try {
      // Nobody asked for the default port, so another will do when it is taken.
      const bound =
        grpcPort === undefined ? bind(httpPort === 0 ? 0 : DEFAULT_PORT).catch(() => bind(0)) : bind(grpcPort);
      return `${host}:${await bound}`;
    } catch (error) {
      const fix = 'Set EDDY_GRPC_PORT to another port, or to off.';
      throw Refusal.of(
        'usage',
        `Cannot listen for gRPC on ${host}:${grpcPort ?? 0}: ${(error as Error).message}. ${fix}`,
      );
    }
  }

  async onApplicationShutdown(): Promise<void> {
    const server = this.#server;
    if (!server) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise((resolve) => {
      timer = setTimeout(resolve, LINGER_MS);
      server.tryShutdown(resolve);
    });
    clearTimeout(timer);
    server.forceShutdown();
  }
}

import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import * as grpc from '@grpc/grpc-js';
import { loadSync, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { protoPath as HEALTH_PROTO_FILE } from 'grpc-health-check';
import type { JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { OPERATIONS } from '../api.js';
import type { Bus } from '../bus/bus.js';
import { demand, type Caller } from '../bus/caller.js';
import type { Feed } from '../bus/message.js';
import type { Operation } from '../bus/operation.js';
import { isFault, problemOf } from '../bus/problem.js';
import type { Directory } from '../core/directory.js';
import type { Log } from '../core/log.js';
import { PROTO_FILE } from '../package.js';
import { decode, encode, PACKAGE } from './codec.js';
import { PipelinedCall } from './pipelined-call.js';
import { statusOf } from './status.js';

type Rpc = MethodDefinition<object, object>;
type Unary = grpc.ServerUnaryCall<JsonObject, object>;
type Streaming = grpc.ServerWritableStream<JsonObject, object>;

/** A stream gives the event loop a turn after this many events. */
const EVENTS_PER_TURN = 500;

/** Passes the calls of `proto/` on to the bus. */
export class Service {
  readonly #definitions = loadSync([PROTO_FILE, HEALTH_PROTO_FILE], { keepCase: true });
  readonly #rpcs = this.#definitions[`${PACKAGE}.Eddy`] as ServiceDefinition;
  readonly #types = new Map(OPERATIONS.map((type) => [`/${PACKAGE}.Eddy/${type.name}`, type]));

  constructor(
    private readonly directory: Directory,
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  server(messageBytesMax: number): grpc.Server {
    const server = new grpc.Server({
      'grpc.max_receive_message_length': messageBytesMax,
      interceptors: [({ path }, call) => this.#guard(this.#types.get(path), call)],
    });
    const handlers = Object.entries(this.#rpcs).map(([name, rpc]): [string, grpc.UntypedHandleCall] => [
      name,
      rpc.responseStream
        ? (call: Streaming) => void this.#stream(rpc, call).catch((error) => call.emit('error', this.#statusOf(error)))
        : (call: Unary, done: grpc.sendUnaryData<object>) =>
            void this.#send(rpc, call)
              .then((result) => done(null, encode(this.#definitions, rpc.responseType.type, result)))
              .catch((error) => done(this.#statusOf(error))),
    ]);
    server.addService(this.#rpcs, Object.fromEntries(handlers));
    new ReflectionService(this.#definitions).addToServer(server);
    return server;
  }

  /** Checks the key and role before the message is read. Health and reflection have no type here, and are open. */
  #guard(type: Operation | undefined, call: grpc.ServerInterceptingCallInterface): grpc.ServerInterceptingCall {
    if (!type) return new grpc.ServerInterceptingCall(call);
    const onReceiveMetadata = (metadata: grpc.Metadata, next: (metadata: grpc.Metadata) => void): void =>
      void this.#callerOf(metadata)
        .then((caller) => demand(caller, type.declaration))
        .then(
          () => next(metadata),
          (error) => call.sendStatus(this.#statusOf(error)),
        );
    return new PipelinedCall(call, { start: (next) => next({ onReceiveMetadata }) });
  }

  #callerOf(metadata: grpc.Metadata): Promise<Caller> {
    return this.directory.authenticate(metadata.get('authorization')[0]?.toString());
  }

  async #send({ path }: Rpc, call: Unary | Streaming): Promise<unknown> {
    const gone = new AbortController();
    call.once('cancelled', () => gone.abort());
    if (call.cancelled) gone.abort();
    const Type = this.#types.get(path)!;
    const context = { signal: gone.signal, traceparent: call.metadata.get('traceparent')[0]?.toString() };
    return this.bus.send(new Type(await this.#callerOf(call.metadata), decode(call.request), context));
  }

  async #stream(rpc: Rpc, call: Streaming): Promise<void> {
    const { events, over } = (await this.#send(rpc, call)) as Feed;
    for await (const { id, event, data } of events) {
      const hasRoom = call.write(encode(this.#definitions, rpc.responseType.type, { revision: id, [event]: data }));
      if (event === 'end') {
        call.end();
        return;
      }
      if (!hasRoom) await once(call, 'drain', { signal: over }).catch(() => {});
      if (id % EVENTS_PER_TURN === 0) await setImmediate();
    }
    await this.#callerOf(call.metadata);
    throw Refusal.of('stopping', 'The feed broke off. Follow the run again, after the last revision that came.');
  }

  #statusOf(err: unknown): grpc.StatusObject {
    const problem = problemOf(err);
    if (isFault(err, problem)) this.log.error({ err }, 'A gRPC call failed.');
    return statusOf(problem);
  }
}

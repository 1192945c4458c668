import { promisify } from 'node:util';
import { GossipService } from '@eventstore/db-client/generated/gossip_grpc_pb.js';
import type { ClusterInfo } from '@eventstore/db-client/generated/gossip_pb.js';
import { StreamsService } from '@eventstore/db-client/generated/streams_grpc_pb.js';
import {
  type AppendReq,
  type AppendResp,
  type DeleteReq,
  DeleteResp,
  ReadReq,
  type ReadResp,
} from '@eventstore/db-client/generated/streams_pb.js';
import * as grpc from '@grpc/grpc-js';
import { Log, type Proposed, sizeOf } from './log.js';
import * as messages from './messages.js';

const APPEND_BYTES_MAX = 1024 * 1024;
const CHECKPOINT_EVENTS = 32;
const RECREATION_MS = 30;
const UUID = /^(?![0-]+$)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** `lose-reply` does the work first. `hang` never answers. */
export type Fault = 'unavailable' | 'lose-reply' | 'hang' | 'denied';
export type Call = { method: 'append' | 'delete' | 'read' | 'subscribe'; stream: string };
type ReadCall = grpc.ServerWritableStream<ReadReq, ReadResp>;

/**
 * Stands in for one node of EventStoreDB 24.10: Append, Delete, Read, subscriptions to `$all`, and gossip. Nodes that
 * share a log are a cluster. It has no BatchAppend, scavenging or access control, and a follower serves nothing.
 */
export class EsdbDouble {
  readonly log: Log;
  /** Is asked about every call. */
  fault: (call: Call) => Fault | undefined | false = () => undefined;
  /** A follower names this node to its callers. During an election there is none. */
  leader: EsdbDouble | undefined = this;
  port = 0;
  /** Counts the events that reads have been sent. */
  eventsRead = 0;
  /** Has the `authorization` header of each read. */
  readonly logins = new Set<string | undefined>();
  private readonly server = new grpc.Server({ 'grpc.max_receive_message_length': 17 * 1024 * 1024 });
  /** Each with the function that sends it what is new. */
  private readonly subscriptions = new Map<ReadCall, () => void>();

  constructor(file?: string | Log) {
    this.log = file instanceof Log ? file : new Log(file);
    this.server.addService(GossipService as unknown as grpc.ServiceDefinition, {
      read: (_: unknown, reply: grpc.sendUnaryData<ClusterInfo>) =>
        reply(null, messages.gossipReply(this.leader?.port)),
    });
    this.server.addService(StreamsService as unknown as grpc.ServiceDefinition, {
      append: this.append.bind(this),
      delete: this.delete.bind(this),
      read: this.read.bind(this),
    });
  }

  /** Gives the URL. */
  async listen(port = 0, tls?: grpc.ServerCredentials) {
    const bind = promisify(this.server.bindAsync.bind(this.server));
    this.port = await bind(`127.0.0.1:${port}`, tls ?? grpc.ServerCredentials.createInsecure());
    return `esdb://127.0.0.1:${this.port}?tls=${Boolean(tls)}`;
  }

  close() {
    this.server.forceShutdown();
  }

  dropSubscriptions(how: 'error' | 'end') {
    for (const call of this.subscriptions.keys()) {
      if (how === 'end') call.end();
      else call.emit('error', failure(grpc.status.UNAVAILABLE, 'Subscription dropped.'));
    }
    this.subscriptions.clear();
  }

  private append(call: grpc.ServerReadableStream<AppendReq, AppendResp>, reply: grpc.sendUnaryData<AppendResp>) {
    const requests: AppendReq[] = [];
    call.on('data', (request) => requests.push(request));
    call.on('end', () => {
      if (call.cancelled || requests.length === 0) return;
      const options = requests[0]!.getOptions()!;
      const stream = messages.nameOf(options);
      const events = requests.slice(1).map((request) => messages.proposedOf(request.getProposedMessage()!));
      this.change({ method: 'append', stream }, reply, () => {
        checkEvents(events);
        const verdict = this.log.append(stream, messages.expectedOf(options), events);
        if (verdict.kind !== 'deleted') return messages.appendReply(verdict);
        throw failure(grpc.status.FAILED_PRECONDITION, 'Deleted.', {
          exception: 'stream-deleted',
          'stream-name': stream,
        });
      });
    });
  }

  private delete(call: grpc.ServerUnaryCall<DeleteReq, DeleteResp>, reply: grpc.sendUnaryData<DeleteResp>) {
    const options = call.request.getOptions()!;
    const stream = messages.nameOf(options);
    const expected = messages.expectedOf(options);
    this.change({ method: 'delete', stream }, reply, () => {
      const { kind, revision } = this.log.delete(stream, expected);
      if (kind === 'ok') return new DeleteResp();
      throw failure(grpc.status.FAILED_PRECONDITION, 'Wrong expected version.', {
        exception: 'wrong-expected-version',
        'stream-name': encodeURI(stream),
        'expected-version': String(expected),
        'actual-version': String(revision),
      });
    });
  }

  private change<R>(call: Call, reply: grpc.sendUnaryData<R>, work: () => R) {
    const fault = this.fault(call);
    if (fault === 'hang') return;
    try {
      if (this.leader !== this) throw notLeader(this.leader);
      if (fault && fault !== 'lose-reply') throw failureOf(fault);
      const result = work();
      if (this.log.isRecreating) setTimeout(() => this.log.finishRecreation(), RECREATION_MS).unref();
      for (const send of this.subscriptions.values()) send();
      if (fault) throw failureOf(fault);
      reply(null, result);
    } catch (error) {
      reply(error as grpc.ServiceError);
    }
  }

  private read(call: ReadCall) {
    const options = call.request.getOptions()!;
    const stream = options.hasStream() ? messages.nameOf(options.getStream()!) : '$all';
    const fault = this.fault({ method: options.hasSubscription() ? 'subscribe' : 'read', stream });
    if (fault === 'hang') return;
    this.logins.add(call.metadata.get('authorization')[0]?.toString());
    if (this.leader !== this) return void call.emit('error', notLeader(this.leader));
    if (fault) return void call.emit('error', failureOf(fault));
    if (options.hasSubscription()) return this.subscribe(call, options);

    const count = Number(options.getCount());
    const backwards = options.getReadDirection() === ReadReq.Options.ReadDirection.BACKWARDS;
    const entries = options.hasStream()
      ? this.log.read(stream, revisionOf(options.getStream()!), count, backwards)
      : this.readAll(positionOf(options.getAll()!), count, backwards);
    this.eventsRead += entries?.length ?? 0;
    for (const reply of entries?.map(messages.eventReply) ?? [messages.notFoundReply(stream)]) call.write(reply);
    call.end();
  }

  /** A position is the point just before its event, so only a forward read includes that event. */
  private readAll(position: number, count: number, backwards: boolean) {
    const at = this.log.countBefore(position);
    const { entries } = this.log;
    return backwards ? entries.slice(Math.max(0, at - count), at).reverse() : entries.slice(at, at + count);
  }

  private subscribe(call: ReadCall, options: ReadReq.Options) {
    const prefixes = options.getFilter()?.getStreamIdentifier()?.getPrefixList() ?? [''];
    let next = this.log.countBefore(positionOf(options.getAll()!) + 1);
    const send = () => {
      while (next < this.log.entries.length && !call.writableNeedDrain) {
        const entry = this.log.entries[next++]!;
        if (prefixes.some((prefix) => entry.stream.startsWith(prefix))) call.write(messages.eventReply(entry));
        if (next % CHECKPOINT_EVENTS === 0) call.write(messages.checkpointReply(entry));
      }
    };
    this.subscriptions.set(call, send);
    call.on('drain', () => this.subscriptions.get(call)?.()).on('cancelled', () => this.subscriptions.delete(call));
    call.write(messages.confirmationReply());
    send();
  }
}

function revisionOf(options: ReadReq.Options.StreamOptions) {
  return options.hasEnd() ? Infinity : Number(options.getRevision());
}

function positionOf(options: ReadReq.Options.AllOptions) {
  return options.hasEnd() ? Infinity : Number(options.getPosition()?.getCommitPosition() ?? 0);
}

function checkEvents(events: Proposed[]) {
  if (events.some(({ id, type }) => !UUID.test(id) || !type)) throw failure(grpc.status.UNKNOWN, 'Invalid event.');
  if (events.reduce((sum, event) => sum + sizeOf(event), 0) <= APPEND_BYTES_MAX) return;
  throw failure(grpc.status.INVALID_ARGUMENT, 'The append is too large.', {
    exception: 'maximum-append-size-exceeded',
    'maximum-append-size': String(APPEND_BYTES_MAX),
  });
}

function notLeader(leader: EsdbDouble | undefined) {
  if (!leader) return failureOf('unavailable');
  return failure(grpc.status.NOT_FOUND, 'Leader info available', {
    exception: 'not-leader',
    'leader-endpoint-host': '127.0.0.1',
    'leader-endpoint-port': String(leader.port),
  });
}

function failureOf(fault: Fault) {
  return fault === 'denied'
    ? failure(grpc.status.PERMISSION_DENIED, 'Access Denied', { exception: 'access-denied' })
    : failure(grpc.status.UNAVAILABLE, 'Server Is Not Ready');
}

function failure(code: grpc.status, details: string, trailers: Record<string, string> = {}) {
  const metadata = new grpc.Metadata();
  for (const [key, value] of Object.entries(trailers)) metadata.set(key, value);
  return Object.assign(new Error(details), { code, details, metadata });
}

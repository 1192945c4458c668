import { ClusterInfo, EndPoint, MemberInfo } from '@eventstore/db-client/generated/gossip_pb.js';
import { Empty, StreamIdentifier, UUID } from '@eventstore/db-client/generated/shared_pb.js';
import { type AppendReq, AppendResp, type DeleteReq, ReadResp } from '@eventstore/db-client/generated/streams_pb.js';
import type { Entry, Expected, Proposed, Verdict } from './log.js';

const TICKS_PER_MS = 10_000n;

export const nameOf = (options: { getStreamIdentifier(): StreamIdentifier | undefined }) =>
  Buffer.from(options.getStreamIdentifier()!.getStreamName_asU8()).toString();

const identifier = (stream: string) => new StreamIdentifier().setStreamName(Buffer.from(stream).toString('base64'));

export function expectedOf(options: AppendReq.Options | DeleteReq.Options): Expected {
  if (options.hasAny()) return 'any';
  if (options.hasStreamExists()) return 'stream_exists';
  return options.hasNoStream() ? -1 : Number(options.getRevision());
}

export const proposedOf = (message: AppendReq.ProposedMessage): Proposed => ({
  id: message.getId()!.getString(),
  type: message.getMetadataMap().get('type')!,
  contentType: message.getMetadataMap().get('content-type')!,
  data: Buffer.from(message.getData_asU8()).toString('base64'),
  metadata: Buffer.from(message.getCustomMetadata_asU8()).toString('base64'),
});

/** A conflict is an ordinary reply, not a failed call. */
export function appendReply({ kind, revision }: Verdict) {
  if (kind === 'ok') return new AppendResp().setSuccess(new AppendResp.Success().setCurrentRevision(String(revision)));
  const wrong = new AppendResp.WrongExpectedVersion();
  if (revision < 0) wrong.setCurrentNoStream(new Empty());
  else wrong.setCurrentRevision(String(revision));
  return new AppendResp().setWrongExpectedVersion(wrong);
}

export function eventReply(entry: Entry) {
  const position = String(entry.position);
  const event = new ReadResp.ReadEvent.RecordedEvent()
    .setId(new UUID().setString(entry.id))
    .setStreamIdentifier(identifier(entry.stream))
    .setStreamRevision(String(entry.revision))
    .setCommitPosition(position)
    .setPreparePosition(position)
    .setData(new Uint8Array(Buffer.from(entry.data, 'base64')))
    .setCustomMetadata(new Uint8Array(Buffer.from(entry.metadata, 'base64')));
  event.getMetadataMap().set('type', entry.type);
  event.getMetadataMap().set('content-type', entry.contentType);
  event.getMetadataMap().set('created', String(BigInt(entry.created) * TICKS_PER_MS));
  return new ReadResp().setEvent(new ReadResp.ReadEvent().setEvent(event).setCommitPosition(position));
}

export const notFoundReply = (stream: string) =>
  new ReadResp().setStreamNotFound(new ReadResp.StreamNotFound().setStreamIdentifier(identifier(stream)));

export const confirmationReply = () =>
  new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation().setSubscriptionId(crypto.randomUUID()));

export const checkpointReply = ({ position }: Entry) =>
  new ReadResp().setCheckpoint(
    new ReadResp.Checkpoint().setCommitPosition(String(position)).setPreparePosition(String(position)),
  );

/** Names only the leader, if there is one. */
export function gossipReply(port: number | undefined) {
  if (port === undefined) return new ClusterInfo();
  const leader = new MemberInfo()
    .setInstanceId(new UUID().setString(crypto.randomUUID()))
    .setState(MemberInfo.VNodeState.LEADER)
    .setIsAlive(true)
    .setHttpEndPoint(new EndPoint().setAddress('127.0.0.1').setPort(port));
  return new ClusterInfo().setMembersList([leader]);
}

import { AssignerProtocol, type Assigner, type Kafka } from 'kafkajs';
import { consume, groupConsumer } from './consume.js';
import { now, type Leases } from './leases.js';
import { eventsTopic, type KafkaSettings } from './settings.js';
import { shareOut } from './sticky.js';

const HEARTBEAT_MS = 400;
/** Of the session. The rest allows for a claim that is on its way to the store. */
const LEASE_SHARE = 0.8;
const { MemberMetadata, MemberAssignment } = AssignerProtocol;

/**
 * Keeps this server in the consumer group, and its leases up to date, until the signal aborts or the connection fails.
 * It reads no message: the group is only there to share out the partitions.
 */
export function belong(
  kafka: Kafka,
  settings: KafkaSettings,
  leases: Leases,
  signal: AbortSignal,
  onChange: () => void,
): Promise<void> {
  const topic = eventsTopic(settings);
  const consumer = groupConsumer(kafka, settings.sessionMs, {
    groupId: `${settings.prefix}.servers`,
    heartbeatInterval: HEARTBEAT_MS,
    maxWaitTimeInMs: HEARTBEAT_MS / 4,
    partitionAssigners: [() => stickyAssigner(topic, leases)],
  });
  const leaseNs = BigInt(Math.round(settings.sessionMs * LEASE_SHARE)) * 1_000_000n;
  let assigned: number[] = [];
  let heardAt = 0n;
  let isNew = false;

  // What is lost goes at once, and what is gained comes with a heartbeat, which gives its last owner time to let go.
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    assigned = payload.memberAssignment[topic] ?? [];
    [heardAt, isNew] = [now(), true];
    const lost = leases.given.filter((partition) => !assigned.includes(partition));
    leases.set(lost, 0n);
    if (lost.length > 0) onChange();
  });
  consumer.on(consumer.events.HEARTBEAT, () => {
    const previous = heardAt;
    heardAt = now();
    if (isNew && heardAt - previous < BigInt(HEARTBEAT_MS) * 1_000_000n) return void (heardAt = previous);
    // Counted from the answer before, since this one may have lain in a socket while the process was frozen.
    leases.set(assigned, previous + leaseNs);
    if (isNew) onChange();
    isNew = false;
  });

  return consume(consumer, topic, signal, () => {
    const running = consumer.run({ autoCommit: false });
    consumer.pause([{ topic }]);
    return running;
  });
}

function stickyAssigner(topic: string, leases: Leases): Assigner {
  const [name, version] = ['eddy-sticky', 0];
  return {
    name,
    version,
    protocol: ({ topics }) => ({
      name,
      metadata: MemberMetadata.encode({ version, topics, userData: Buffer.from(JSON.stringify(claimOf(leases))) }),
    }),
    assign({ members }) {
      const claims = members.map(({ memberId, memberMetadata }) => ({
        memberId,
        ...(JSON.parse(String(MemberMetadata.decode(memberMetadata)!.userData)) as ReturnType<typeof claimOf>),
      }));
      // One that has been away must not take back what others have begun on.
      claims.sort((a, b) => Number(b.current) - Number(a.current));
      const held = claims.map(({ given }) => given);
      const shares = shareOut(leases.count, held).map((share, index) => ({
        memberId: claims[index]!.memberId,
        memberAssignment: MemberAssignment.encode({ version, assignment: { [topic]: share }, userData: Buffer.of() }),
      }));
      return Promise.resolve(shares);
    },
  };
}

function claimOf(leases: Leases): { given: number[]; current: boolean } {
  return { given: leases.given, current: leases.held.length > 0 };
}

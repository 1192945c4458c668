import { AssignerProtocol, type Assigner, type Consumer, type Kafka } from 'kafkajs';
import { consume, groupConsumer } from './consume.js';
import { now, type Leases } from './leases.js';
import { eventsTopic, type KafkaSettings } from './settings.js';
import { shareOut } from './sticky.js';

const HEARTBEAT_MS = 400;
/** A lease lasts for this share of the session. The rest allows for a claim that is on its way to the store. */
const LEASE_SHARE = 0.8;
const { MemberMetadata, MemberAssignment } = AssignerProtocol;

/** A server has a name under which it owns runs. The others reach it at `url`, and show it `token`. */
export interface Contact {
  owner: string;
  url: string;
  token: string;
}

/** This server's partitions, and all the servers in the group. */
export interface Shares {
  partitions: number[];
  members: Contact[];
}

/** What a server says of itself when it joins the group. */
interface Introduction extends Contact {
  given: number[];
  /** Whether its leases are still running. */
  current: boolean;
  isRetiring: boolean;
}

/** This server's place in the consumer group. It reads no message: the group is only there to share out the partitions. */
export class Membership {
  readonly #topic: string;
  #isRetiring = false;
  #shares: Shares = { partitions: [], members: [] };

  constructor(
    private readonly kafka: Kafka,
    private readonly settings: KafkaSettings,
    private readonly leases: Leases,
    private readonly contact: Contact,
    private readonly signal: AbortSignal,
  ) {
    this.#topic = eventsTopic(settings);
  }

  /** Keeps this server in the group, and its leases up to date, until the signal aborts or the connection fails. */
  belong(onChange: (shares: Shares) => void): Promise<void> {
    const { leases } = this;
    const consumer = this.#consumer();
    const leaseNs = BigInt(Math.round(this.settings.sessionMs * LEASE_SHARE)) * 1_000_000n;
    let assigned: number[] = [];
    let heardAt = 0n;
    let isNew = false;
    let joins = 0;
    let joinsTold = 0;

    const tellMembers = async (): Promise<void> => {
      const asked = joins;
      const members = await membersOf(consumer);
      if (!members || asked !== joins || joinsTold === joins) return;
      joinsTold = joins;
      onChange((this.#shares = { partitions: leases.given, members }));
    };
    // What is lost goes at once. What is gained comes with a heartbeat, by when its last owner has stopped claiming.
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      assigned = payload.memberAssignment[this.#topic] ?? [];
      [heardAt, isNew] = [now(), true];
      joins += 1;
      const lost = leases.given.filter((partition) => !assigned.includes(partition));
      leases.set(lost, 0n);
      const kept = this.#shares.partitions.filter((partition) => assigned.includes(partition));
      if (lost.length > 0) onChange((this.#shares = { ...this.#shares, partitions: kept }));
    });
    consumer.on(consumer.events.HEARTBEAT, () => {
      const previous = heardAt;
      heardAt = now();
      if (isNew && heardAt - previous < BigInt(HEARTBEAT_MS) * 1_000_000n) return void (heardAt = previous);
      // The lease counts from the answer before, since this one may have lain in a socket while the process was frozen.
      leases.set(assigned, previous + leaseNs);
      isNew = false;
      // After a failure the next heartbeat asks again, and a connection that stays broken fails the heartbeats too.
      if (joinsTold !== joins) tellMembers().catch(() => {});
    });
    return this.#stay(consumer);
  }

  /**
   * Has the group share out this server's partitions among the others, with this server still a member. kafkajs cannot
   * rejoin without leaving first, so a second consumer joins to set off the rebalance.
   */
  retire(): Promise<void> {
    this.#isRetiring = true;
    return this.#stay(this.#consumer());
  }

  #consumer(): Consumer {
    return groupConsumer(this.kafka, this.settings.sessionMs, {
      groupId: `${this.settings.prefix}.servers`,
      heartbeatInterval: HEARTBEAT_MS,
      maxWaitTimeInMs: HEARTBEAT_MS / 4,
      partitionAssigners: [() => stickyAssigner(this.#topic, this.leases.count, () => this.#introduction())],
    });
  }

  #stay(consumer: Consumer): Promise<void> {
    return consume(consumer, this.#topic, this.signal, () => {
      const running = consumer.run({ autoCommit: false });
      consumer.pause([{ topic: this.#topic }]);
      return running;
    });
  }

  #introduction(): Introduction {
    const { given, held } = this.leases;
    return { ...this.contact, given, current: held.length > 0, isRetiring: this.#isRetiring };
  }
}

/** Gives nothing during a rebalance, when the broker does not say what the members said of themselves. */
async function membersOf(consumer: Consumer): Promise<Contact[] | undefined> {
  const { state, members } = await consumer.describeGroup();
  return state === 'Stable' ? members.map(({ memberMetadata }) => introductionIn(memberMetadata)) : undefined;
}

function introductionIn(metadata: Buffer): Introduction {
  return JSON.parse(String(MemberMetadata.decode(metadata)!.userData)) as Introduction;
}

function stickyAssigner(topic: string, partitions: number, introduce: () => Introduction): Assigner {
  const [name, version] = ['eddy-sticky', 0];
  return {
    name,
    version,
    protocol: ({ topics }) => ({
      name,
      metadata: MemberMetadata.encode({ version, topics, userData: Buffer.from(JSON.stringify(introduce())) }),
    }),
    assign({ members }) {
      const staying = members
        .map(({ memberId, memberMetadata }) => ({ memberId, ...introductionIn(memberMetadata) }))
        .filter(({ isRetiring }) => !isRetiring)
        // A server that has been away must not take back what others have begun on.
        .sort((a, b) => Number(b.current) - Number(a.current));
      const shares = shareOut(
        partitions,
        staying.map(({ given }) => given),
      );
      const assignments = members.map(({ memberId }) => {
        const assignment = { [topic]: shares[staying.findIndex((member) => member.memberId === memberId)] ?? [] };
        return { memberId, memberAssignment: MemberAssignment.encode({ version, assignment, userData: Buffer.of() }) };
      });
      return Promise.resolve(assignments);
    },
  };
}

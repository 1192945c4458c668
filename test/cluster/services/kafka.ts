import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Admin, Kafka, logLevel } from 'kafkajs';
import { cached, run } from './cache.js';
import { freePort, newFolder, ROOT, Service } from './service.js';

const POM = join(ROOT, 'test/cluster/services/pom.xml');
const LEADERS_MS = 30_000;

export type KafkaBroker = Awaited<ReturnType<typeof startKafka>>;

type Settings = Record<string, string | number | boolean>;

interface Node {
  id: number;
  clusterId: string;
  controllerPort: number;
  /** A port for SASL over TLS. */
  secure?: number;
  /** Further arguments for formatting the node's folder. */
  format?: string[];
}

/** One broker that is its own controller. `settings` add to its server.properties. */
export async function startKafka(settings: Settings = {}, more: Pick<Node, 'secure' | 'format'> = {}) {
  return startNode(settings, { id: 1, clusterId: newClusterId(), controllerPort: await freePort(), ...more });
}

/** Three brokers, each with a copy of every partition and a vote for the controller. Their ids count from 1. */
export async function startKafkaCluster() {
  const [clusterId, ports] = [newClusterId(), await Promise.all([freePort(), freePort(), freePort()])];
  const settings = {
    'controller.quorum.voters': ports.map((port, index) => `${index + 1}@127.0.0.1:${port}`).join(),
    'default.replication.factor': 3,
    'offsets.topic.replication.factor': 3,
    'min.insync.replicas': 2,
  };
  await fetchJars();
  return Promise.all(
    ports.map((controllerPort, index) => startNode(settings, { id: index + 1, clusterId, controllerPort })),
  );
}

const newClusterId = () => `A${randomBytes(15).toString('base64url')}A`;

async function startNode(settings: Settings, { id, clusterId, controllerPort, secure, format: more = [] }: Node) {
  const [jars, port] = await Promise.all([fetchJars(), freePort()]);
  const isAlone = !('controller.quorum.voters' in settings);
  const folder = newFolder('kafka');
  const brokers = [`127.0.0.1:${port}`];
  const listeners = `PLAINTEXT://${brokers[0]},CONTROLLER://127.0.0.1:${controllerPort}${secure ? `,SASL_SSL://localhost:${secure}` : ''}`;
  const properties = Object.entries({
    'process.roles': 'broker,controller',
    'node.id': id,
    ...(isAlone && { 'controller.quorum.bootstrap.servers': `127.0.0.1:${controllerPort}` }),
    'controller.listener.names': 'CONTROLLER',
    listeners,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL',
    'log.dirs': 'data',
    'log.cleaner.dedupe.buffer.size': 4 * 1024 * 1024,
    'auto.create.topics.enable': false,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    // A killed broker cannot register again until its session is over.
    'broker.session.timeout.ms': 6000,
    'broker.heartbeat.interval.ms': 500,
    ...settings,
  });
  writeFileSync(join(folder, 'server.properties'), properties.map(([key, value]) => `${key}=${value}\n`).join(''));

  const java = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-cp', join(jars, '*')];
  const format = ['format', ...(isAlone ? ['--standalone'] : []), '-t', clusterId, ...more];
  await run('java', [...java, 'kafka.tools.StorageTool', ...format, '-c', 'server.properties'], { cwd: folder });

  const client = new Kafka({ brokers, logLevel: logLevel.NOTHING, retry: { retries: 0 } });
  async function withAdmin<Result>(work: (admin: Admin) => Promise<Result>) {
    const admin = client.admin();
    try {
      await admin.connect();
      return await work(admin);
    } finally {
      await admin.disconnect();
    }
  }
  const service = new Service({
    folder,
    command: ['java', ...java, 'kafka.Kafka', 'server.properties'],
    signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
    probe: () =>
      withAdmin(async (admin) => {
        if ((await admin.describeCluster()).brokers.length === 0) throw new Error('The broker has not registered.');
      }),
  });
  await service.start();
  return Object.assign(service, {
    port,
    brokers,
    jars,
    withAdmin,
    /** Resolves once every partition has its leader. */
    createTopic: (topic: string, numPartitions = 1) =>
      withAdmin(async (admin) => {
        // A new topic is unknown for a moment, which `waitForLeaders` takes for a failure.
        await admin.createTopics({ topics: [{ topic, numPartitions }], waitForLeaders: false });
        for (const deadline = Date.now() + LEADERS_MS; ; await sleep(50)) {
          try {
            return await admin.fetchTopicOffsets(topic);
          } catch (error) {
            if (Date.now() > deadline) throw error;
          }
        }
      }),
  });
}

function fetchJars() {
  const name = `kafka-${createHash('sha256').update(readFileSync(POM)).digest('hex').slice(0, 8)}`;
  const copy = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
  return cached(name, (folder) => ['mvn', '-B', '-q', '-f', POM, copy, `-DoutputDirectory=${folder}`]);
}

import { randomUUID } from 'node:crypto';
import { Kafka, logLevel, Partitioners, type Message } from 'kafkajs';
import { makeCertificate, startEsdbDouble, startKafka, startPgBouncer, startPostgres } from './services/index.js';
import type { Certificate, EsdbDouble, KafkaBroker, PgBouncer, Postgres } from './services/index.js';
import { TestCluster, until } from './test-cluster.js';

export const STORES = ['postgres', 'esdb'] as const;
/** A test under load starts this many runs. The double of EventStoreDB is one slow process, which falls behind with more. */
export const MANY_RUNS = { postgres: 1000, esdb: 200 };

/**
 * Starts the services before a file's tests, and stops them after. Clusters reach PostgreSQL only through PgBouncer, in
 * transaction pooling, with TLS and a password.
 */
export function useServices(start: (certificate: Certificate) => Promise<KafkaBroker> = () => startKafka()) {
  const services = {} as {
    kafka: KafkaBroker;
    postgres: Postgres;
    pooler: PgBouncer;
    esdb: EsdbDouble;
    certificate: Certificate;
  };
  beforeAll(async () => {
    const certificate = await makeCertificate();
    const [kafka, postgres, esdb] = await Promise.all([start(certificate), startPostgres(), startEsdbDouble()]);
    const pooler = await startPgBouncer(postgres, { pool_mode: 'transaction', server_login_retry: 1 }, certificate);
    Object.assign(services, { kafka, postgres, pooler, esdb, certificate });
  });
  afterAll(() => Promise.all(Object.values(services).map((service) => service.dispose())));
  function clusterOn(store: (typeof STORES)[number], env?: Record<string, string>, database = services.postgres.url) {
    const pooled = services.pooler.pooled(database);
    return new TestCluster(services.kafka, store === 'esdb' ? services.esdb.url : pooled, pooled, env);
  }
  return { services, clusterOn };
}

const clientOf = ({ brokers }: KafkaBroker) =>
  new Kafka({ brokers, logLevel: logLevel.NOTHING, retry: { retries: 10 } });

/** Each list is one request. */
export async function produce(broker: KafkaBroker, topic: string, ...sends: Message[][]) {
  const producer = clientOf(broker).producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  for (const messages of sends) await producer.send({ topic, messages });
  await producer.disconnect();
}

/** All that a topic holds now, read as a user's program would. */
export async function messagesIn(broker: KafkaBroker, topic: string) {
  const ends = await broker.withAdmin((admin) => admin.fetchTopicOffsets(topic));
  const count = ends.reduce((sum, { low, high }) => sum + Number(high) - Number(low), 0);
  const found: { partition: number; key: string; value: Buffer | null; headers: Record<string, string> }[] = [];
  const consumer = clientOf(broker).consumer({ groupId: randomUUID(), maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    async eachMessage({ partition, message: { key, value, headers = {} } }) {
      const texts = Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, String(text)]));
      found.push({ partition, key: String(key), value, headers: texts });
    },
  });
  await until(() => found.length >= count);
  await consumer.disconnect();
  return found;
}

export const range = (count: number) => [...Array(count).keys()];

/** Calls `handler` for each of `inputs.items`, and sums the `n` of the results. */
export function eachFlow(handler: string, width = 1) {
  return {
    max_total_node_executions: 10_000,
    max_parallelism: width,
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'each', type: 'foreach', items_expr: 'inputs.items', max_parallel_iterations: width, collect: 'work.n' },
      { id: 'work', type: 'step', handler, params: { item: '{{ loop.item }}' }, timeout_seconds: 600 },
    ],
    edges: ['start -> each', 'each.loop -> work', 'work -> each', 'each.done -> END'],
    outputs: { sum: 'each.results | sum' },
  };
}

/** Nodes that run one after another. An approval and a wait for an event go on when they are answered. */
export function chainFlow(nodes: ({ id: string } & Record<string, unknown>)[], rest = {}, start = {}) {
  const all = [{ id: 'start', type: 'start', ...start }, ...nodes];
  const outcomes: Record<string, string> = { approval: '.approved', wait_event: '.received' };
  const edges = nodes.map(({ id }, index) => `${all[index]!.id}${outcomes[all[index]!.type as string] ?? ''} -> ${id}`);
  return { nodes: all, edges, ...rest };
}

export const ASK = { id: 'ask', type: 'approval', prompt: 'Go on?' };
export const WHERE = { id: 'where', type: 'step', handler: 'where' };

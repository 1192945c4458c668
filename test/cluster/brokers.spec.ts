import { startKafkaCluster, startPostgres, type KafkaBroker, type Postgres } from './services/index.js';
import { chainFlow, messagesIn, produce, range, WHERE } from './suite.js';
import { TestCluster, until } from './test-cluster.js';

let nodes: KafkaBroker[];
let postgres: Postgres;
let cluster: TestCluster;
beforeAll(async () => void ([nodes, postgres] = await Promise.all([startKafkaCluster(), startPostgres()])));
afterAll(() => Promise.all([cluster, ...nodes, postgres].map((service) => service?.dispose())));

it('starts one run for each message, and publishes them all, though a leader of three brokers is killed', async () => {
  await until(() => nodes[0]!.withAdmin(async (admin) => (await admin.describeCluster()).brokers.length === 3));
  await nodes[0]!.createTopic('orders', 3);
  const all = { ...nodes[0]!, brokers: nodes.flatMap(({ brokers }) => brokers) } as KafkaBroker;
  cluster = new TestCluster(all, postgres.url, postgres.url, { EDDY_KAFKA_TOPICS: 'default:orders' });
  const { client } = (await cluster.start(2))[0]!;
  await client.flows.commit('orders', chainFlow([WHERE], {}, { kafka: { topic: 'orders' } }));
  const send = (count: number) => produce(all, 'orders', ...range(count).map((n) => [{ key: `${n}`, value: '{}' }]));
  const listed = async () => (await client.runs.list({ limit: 500 })).items;

  const { topics } = await nodes[0]!.withAdmin((admin) => admin.fetchTopicMetadata({ topics: [cluster.topic] }));
  const { leader, replicas } = topics[0]!.partitions.find(({ partitionId }) => partitionId === 0)!;
  expect(replicas).toHaveLength(3);
  await send(100);
  await until(async () => (await listed()).length > 0);
  await Promise.all([nodes[leader - 1]!.kill(), until(() => send(100).then(() => true))]);

  // The test's own producer may have sent a message twice.
  const survivor = nodes[leader % 3]!;
  const { length } = await until(() => messagesIn(survivor, 'orders'));
  expect(length).toBeGreaterThanOrEqual(200);
  await until(async () => (await listed()).filter(({ status }) => status === 'completed').length >= length, 500);
  expect(await listed()).toHaveLength(length);
  await until(async () => {
    const ends = (await messagesIn(survivor, cluster.topic)).filter(({ value }) => value!.includes('"run_ended"'));
    return new Set(ends.map(({ key }) => key)).size === length;
  });
});

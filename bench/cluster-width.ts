import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { startEsdbDouble, startKafka, startPostgres, type KafkaBroker } from '../test/cluster/services/index.js';
import { FEATURES } from './features.js';
import { chainFlow, range, startedBy } from './flows.js';
import { growthRow } from './growth.js';
import { timed, type Row } from './measure.js';
import { completed, withServer, type Served } from './served.js';
import { all, growth, rest } from './width.js';

const TOPIC = 'orders';
const MESSAGES = 500;

/** From the sending of so many messages until each has its run completed. */
async function messages(server: Served, { brokers }: KafkaBroker): Promise<Row> {
  await server.client.flows.commit('order', startedBy(chainFlow(3), { kafka: { topic: TOPIC } }));
  const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING }).producer({
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  let sent = 0;
  const time = (count: number): Promise<number> =>
    timed(async () => {
      sent += count;
      await producer.send({ topic: TOPIC, messages: range(count).map((n) => ({ value: JSON.stringify({ n }) })) });
      await completed(server, sent);
    });
  return growthRow('Kafka: a run for each message', MESSAGES, time).finally(() => producer.disconnect());
}

/** The features of `width` on a cluster of one server, on each of the other stores. */
export async function* clusterWidth(): AsyncGenerator<Row> {
  const [kafka, postgres, double] = await Promise.all([startKafka(), startPostgres(), startEsdbDouble()]);
  try {
    const brokers = ['--kafka', kafka.brokers.join()];
    await kafka.createTopic(TOPIC, 4);
    yield await withServer((server) => messages(server, kafka), brokers, { EDDY_KAFKA_TOPICS: `default:${TOPIC}` });
    // The double is far slower than a server would be, so it gets smaller sizes.
    const stores = [
      ['PostgreSQL', postgres.url, 1],
      ['EventStoreDB double', double.url, 0.2],
    ] as const;
    for (const [index, [name, url, scale]] of stores.entries()) {
      const flags = [...brokers, '--store', url, '--history', `${postgres.url}?namespace=bench${index}`];
      const features = FEATURES.map((feature) => ({ ...feature, size: feature.size * scale }));
      yield* await withServer((server) => all(growth(name, rest(server), features)), flags, {
        EDDY_KAFKA_PREFIX: `bench${index}`,
      });
    }
  } finally {
    await Promise.all([kafka.dispose(), postgres.dispose(), double.dispose()]);
  }
}

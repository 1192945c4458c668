import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { type KafkaBroker, startKafka } from './index.js';

let broker: KafkaBroker;
beforeAll(async () => void (broker = await startKafka()));
afterAll(() => broker?.dispose());

it('gives a consumer group what was produced before a stop and a kill', async () => {
  const kafka = new Kafka({ brokers: broker.brokers, logLevel: logLevel.NOTHING, retry: { retries: 10 } });
  await broker.createTopic('notes', 3);
  for (const how of ['stop', 'kill'] as const) {
    const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
    await producer.connect();
    await producer.send({ topic: 'notes', messages: [{ key: 'one', value: how }] });
    await producer.disconnect();
    await broker.restart(how);
  }

  const consumer = kafka.consumer({ groupId: 'readers', maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topic: 'notes', fromBeginning: true });
  const values: string[] = [];
  await new Promise<void>((resolve, reject) => {
    consumer
      .run({ eachMessage: async ({ message }) => void (values.push(String(message.value)) === 2 && resolve()) })
      .catch(reject);
  });
  await consumer.disconnect();
  expect(values).toEqual(['stop', 'kill']);
});

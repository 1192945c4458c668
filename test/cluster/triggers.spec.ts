import { join } from 'node:path';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { createClient } from '#libs/client';
import { kafkaSettings, Subscriptions } from '#libs/kafka';
import { TopicReader } from '../../libs/kafka/src/topic-reader.js';
import { freePort, run, startEddy, startKafka, type EddyServer } from './services/index.js';
import { chainFlow, messagesIn, produce, range, STORES, useServices, WHERE } from './suite.js';
import { inParallel, until, type TestCluster } from './test-cluster.js';

const PASSWORD = 'open-sesame';
const SCRAMS = ['SCRAM-SHA-256', 'SCRAM-SHA-512'];
let securePort: number;

const { services, clusterOn } = useServices(async ({ both, cert }) => {
  const security = 'org.apache.kafka.common.security';
  const scramLogins = SCRAMS.map((name) => [
    `listener.name.sasl_ssl.${name.toLowerCase()}.sasl.jaas.config`,
    `${security}.scram.ScramLoginModule required;`,
  ]);
  const settings = {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': both,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': cert,
    'listener.name.sasl_ssl.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': ['PLAIN', ...SCRAMS].join(),
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${security}.plain.PlainLoginModule required user_eddy="${PASSWORD}";`,
    ...Object.fromEntries(scramLogins),
    'transaction.state.log.num.partitions': 1,
    'log.cleaner.backoff.ms': 200,
  };
  const format = SCRAMS.flatMap((name) => ['--add-scram', `${name}=[name=eddy,password=${PASSWORD}]`]);
  return startKafka(settings, { secure: (securePort = await freePort()), format });
});

const ordersFlow = (topic: string) => {
  const inputs = { name: { type: 'string', required: true }, padding: { default: '' } };
  const outputs = { name: 'inputs.name', length: 'inputs.padding | length' };
  return chainFlow([WHERE], { inputs, outputs }, { kafka: { topic } });
};

/** The outputs of the flow's runs, once there are that many. */
async function outputsOf(client: EddyServer['client'], flow: string, count: number) {
  const list = async () => (await client.runs.list({ flow, limit: 500 })).items;
  await until(async () => (await list()).length >= count);
  const runs = await list();
  return inParallel(runs.length, 8, async (n) => (await client.runs.get(runs[n]!.id, { wait: 100 })).outputs!);
}

describe.each(STORES)('on %s', (store) => {
  const [orders, payments] = [`orders-${store}`, `payments-${store}`];
  let cluster: TestCluster;
  let client: EddyServer['client'];
  const deadLetters = (count: number) =>
    until(async () => {
      const letters = await messagesIn(services.kafka, `${cluster.name}.dead-letters`);
      // One may be written twice, if its partition moves before the commit.
      const distinct = new Map(letters.map((letter) => [letter.key, letter]));
      return distinct.size >= count ? distinct : undefined;
    });

  beforeAll(async () => {
    await Promise.all([services.kafka.createTopic(orders, 4), services.kafka.createTopic(payments)]);
    cluster = clusterOn(store, {
      EDDY_KAFKA_TOPICS: `default:${orders}`,
      EDDY_KAFKA_EVENT_TOPICS: `default:${payments}`,
    });
    [{ client }] = (await cluster.start(2)) as [EddyServer];
    await client.flows.commit('orders', ordersFlow(orders));
  });
  afterAll(() => cluster.dispose());

  it("starts a run for each of a Java producer's messages, in every compression", async () => {
    const { jars, brokers } = services.kafka;
    const source = join(__dirname, 'fixtures/Produce.java');
    await run('java', ['-XX:TieredStopAtLevel=1', '-cp', join(jars, '*'), source, brokers[0]!, orders, '8']);
    const expected = ['gzip', 'snappy', 'lz4', 'zstd'].flatMap((codec) =>
      range(8).map((n) => ({ name: codec + n, length: 33_000 })),
    );
    const outputs = await outputsOf(client, 'orders', 32);
    expect([outputs.length, outputs]).toEqual([32, expect.arrayContaining(expected)]);
  });

  it('makes dead letters of bad messages, which block nothing', async () => {
    const values = {
      text: 'not JSON',
      bytes: Buffer.of(0x22, 0xff, 0x22),
      none: null,
      wrong: '{"name": 1}',
      large: 'x'.repeat(1e6),
    };
    const bad = Object.entries(values).map(([key, value]) => [{ key, value, partition: 0 }]);
    await produce(services.kafka, orders, ...bad, [{ value: '\ufeff{"name": "after"}', partition: 0 }]);
    expect(await outputsOf(client, 'orders', 33)).toContainEqual({ name: 'after', length: 0 });
    const letters = await deadLetters(5);
    expect(String(letters.get('text')!.value)).toBe('not JSON');
    expect(Object.fromEntries([...letters].map(([key, { headers }]) => [key, headers]))).toMatchObject({
      text: { 'eddy-code': 'invalid_message', 'eddy-topic': orders, 'eddy-partition': '0', 'eddy-flow': 'orders' },
      bytes: { 'eddy-reason': expect.stringContaining('UTF-8') },
      none: { 'eddy-reason': 'The message has no value.' },
      wrong: { 'eddy-code': 'invalid_input', 'eddy-reason': expect.stringContaining('name') },
      large: { 'eddy-cut': 'true' },
    });
  });

  it('starts no second run when every message comes again', async () => {
    await client.flows.archive('orders');
    await until(() =>
      services.kafka.withAdmin(async (admin) => {
        const { groups } = await admin.listGroups();
        return admin.deleteGroups(
          groups.map(({ groupId }) => groupId).filter((id) => id.startsWith(`${cluster.name}.runs.`)),
        );
      }),
    );
    await client.flows.restore('orders');
    await produce(
      services.kafka,
      orders,
      range(4).map((partition) => ({ value: `{"name": "last"}`, partition })),
    );
    await until(async () => (await outputsOf(client, 'orders', 37)).filter(({ name }) => name === 'last').length === 4);
    expect(await outputsOf(client, 'orders', 37)).toHaveLength(37);
  });

  it('delivers outside events, and gives an organisation only the topics granted to it', async () => {
    const acme = createClient({
      url: cluster.servers[0]!.url,
      apiKey: (await client.organisations.create('acme')).key,
    });
    await acme.flows.commit('orders', ordersFlow(orders));
    await client.flows.commit('spy', ordersFlow(cluster.topic));
    const paid = { id: 'paid', type: 'wait_event', event: 'paid', correlation: '42' };
    await client.flows.commit('paid', chainFlow([paid], { outputs: { data: 'steps.paid.output.data' } }));
    const { id } = await client.runs.start('paid');
    const messages = [
      { key: 'nameless', value: '{"correlation": 42}' },
      { value: '{"event": "paid", "correlation": 42, "data": 7}' },
    ];
    await produce(services.kafka, payments, messages);
    expect((await client.runs.get(id, { wait: 100 })).outputs).toEqual({ data: 7 });
    expect((await deadLetters(6)).get('nameless')!.headers['eddy-reason']).toBe('event is required.');
    await until(() => cluster.servers[0]!.output.includes("A flow's topic is not granted."));
    expect([(await acme.runs.list()).items, (await client.runs.list({ flow: 'spy' })).items]).toEqual([[], []]);
  });
});

it('reads a compacted topic past the empty batches that end its segments', async () => {
  const { kafka } = services;
  const topic = 'compacted';
  // The cleaner joins segments unless their indexes would be too large, and a fetch ends with its segment.
  const settings = {
    'cleanup.policy': 'compact',
    'segment.ms': '1',
    'segment.index.bytes': '16',
    'min.cleanable.dirty.ratio': '0',
  };
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
  await kafka.withAdmin((admin) => admin.createTopics({ topics: [{ topic, configEntries }], waitForLeaders: false }));
  await kafka.createTopic(topic);
  const client = new Kafka({ brokers: kafka.brokers, logLevel: logLevel.NOTHING, retry: { retries: 10 } });
  const producer = client.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner });
  const named = (key: string, name: string) => ({ key, value: JSON.stringify({ name }) });
  // The cleaner keeps an idempotent producer's last batch, even when it has taken all of its records.
  await producer.connect();
  await producer.send({ topic, messages: [named('a', 'replaced'), named('b', 'replaced')] });
  await producer.disconnect();
  for (const name of ['a', 'b', 'c']) await produce(kafka, topic, [named(name, name)]);
  await until(() =>
    TopicReader.during(
      client,
      topic,
      async (reader) => !String((await reader.read(new Map([[0, '0']]))).get(0)?.[0]?.value).includes('replaced'),
    ),
  );
  const server = await startEddy(['--kafka', kafka.brokers.join()], { EDDY_KAFKA_TOPICS: `default:${topic}` });
  try {
    await server.client.flows.commit('orders', { ...ordersFlow(topic), ...chainFlow([], {}, { kafka: { topic } }) });
    expect((await outputsOf(server.client, 'orders', 3)).map(({ name }) => name).sort()).toEqual(['a', 'b', 'c']);
  } finally {
    await server.dispose();
  }
});

it('reports a trigger that has stopped advancing, and none that has only skipped a marker', async () => {
  const { kafka } = services;
  await Promise.all(['stuck', 'fine'].map((topic) => kafka.createTopic(topic)));
  await produce(kafka, 'stuck', [{ value: '1' }]);
  const client = new Kafka({ brokers: kafka.brokers, logLevel: logLevel.NOTHING, retry: { retries: 10 } });
  const producer = client.producer({ transactionalId: 'fine', createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  const transaction = await producer.transaction();
  await transaction.send({ topic: 'fine', messages: [{ value: '1' }] });
  await transaction.abort();
  await producer.disconnect();

  const reports: string[] = [];
  const settings = { ...kafkaSettings(kafka.brokers.join(), {}), sessionMs: 2000 };
  const subscriptions = new Subscriptions(settings, ({ message }) => reports.push(message));
  subscriptions.keep(
    ['fine', 'stuck'].map((topic) => ({ name: topic, topic, headers: {}, take: () => new Promise(() => {}) })),
  );
  await until(() => reports.some((report) => report.includes('not advanced')));
  await subscriptions.close();
  expect(reports.filter((report) => report.includes('not advanced'))).toEqual([
    'Reading the topic stuck has not advanced for 8 seconds: in the group eddy.stuck, partition 0 is at offset 0 of 1.',
  ]);
});

describe('over TLS, with a client certificate and SASL', () => {
  const serve = (env: Record<string, string>) =>
    startEddy(['--kafka', `localhost:${securePort}`], {
      EDDY_KAFKA_TLS_CA: services.certificate.cert,
      EDDY_KAFKA_TLS_CERT: services.certificate.cert,
      EDDY_KAFKA_TLS_KEY: services.certificate.key,
      EDDY_KAFKA_SASL: 'plain',
      EDDY_KAFKA_USERNAME: 'eddy',
      EDDY_KAFKA_PASSWORD: PASSWORD,
      ...env,
    });

  it.each(['PLAIN', ...SCRAMS])('gives one machine its triggers under %s', async (mechanism) => {
    await services.kafka.createTopic(mechanism);
    await produce(services.kafka, mechanism, [{ value: '{"name": "early"}' }]);
    const server = await serve({ EDDY_KAFKA_TOPICS: `default:${mechanism}`, EDDY_KAFKA_SASL: mechanism });
    try {
      await server.client.flows.commit('orders', {
        ...ordersFlow(mechanism),
        ...chainFlow([], {}, { kafka: { topic: mechanism } }),
      });
      expect(await outputsOf(server.client, 'orders', 1)).toEqual([{ name: 'early', length: 0 }]);
    } finally {
      await server.dispose();
    }
  });

  it.each([
    [{ EDDY_KAFKA_PASSWORD: 'wrong' }, /Cannot use Kafka at localhost.*Invalid username or password/],
    [
      { EDDY_KAFKA_PASSWORD: 'wrong', EDDY_KAFKA_SASL: 'scram-sha-512' },
      /Cannot use Kafka at localhost.*invalid credentials/,
    ],
    [{ EDDY_KAFKA_TLS_CA: '', EDDY_KAFKA_TLS: 'true' }, /Cannot use Kafka at localhost.*self-signed certificate/],
    [{ EDDY_KAFKA_TOPICS: 'default:eddy.events' }, /eddy.events, which is Eddy's/],
    [{ EDDY_STORE: 'postgres://localhost/eddy' }, /Give --history too/],
  ])('refuses to start with %j', (env, message) => expect(serve(env)).rejects.toThrow(message));
});

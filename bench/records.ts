import { deepStrictEqual } from 'node:assert';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import type { FlowDocument, JsonObject } from '#libs/sdk';
import { Stage } from '../test/browser/stage.js';
import { startKafka } from '../test/cluster/services/index.js';
import { timeOpening } from './console-runs.js';
import { chainFlow, range, startedBy, withEngine } from './flows.js';
import { GrpcClient } from './grpc-client.js';
import handlers, { orderOf } from './handlers.js';
import { figure, medians, timed, type Row } from './measure.js';
import { completed, forEach, HANDLERS, withServer } from './served.js';

const STEPS = 10;
const TOPIC = 'orders';
/** Each size has its number of lines in an order, and of runs in a round. */
const SIZES = { small: [1, 3000], medium: [48, 1500], large: [480, 200] } as const;

const CHAIN = chainFlow(STEPS);
const FLOW: FlowDocument = {
  ...CHAIN,
  nodes: CHAIN.nodes.map((node) => (node.type === 'step' ? { ...node, handler: 'reorder' } : node)),
};

/** Gives the time of a run for each of these inputs, 64 at once. */
type Way = (inputs: JsonObject[]) => Promise<number>;

function check(outputs: unknown): void {
  deepStrictEqual((outputs as { n: { lines: { quantity: number }[] } }).n.lines[0]!.quantity, STEPS);
}

const ordersOf = (lines: number, runs: number): JsonObject[] =>
  range(runs).map((n) => ({ n: orderOf(n, lines) as JsonObject }));

async function atEachSize(time: (lines: number, runs: number) => Promise<number>, unit: string): Promise<string> {
  const works = Object.entries(SIZES).map(([name, [lines, runs]]) => [name, () => time(lines, runs)] as const);
  const figures = Object.values(await medians(Object.fromEntries(works)));
  return figures.map((value) => figure(value)).join(', ') + unit;
}

async function rates(name: string, way: Way): Promise<Row> {
  const rate = async (lines: number, runs: number): Promise<number> =>
    (runs * STEPS * 1000) / (await way(ordersOf(lines, runs)));
  return { measurement: `${name}: records of 0.1, 4 and 40 KB`, figure: await atEachSize(rate, ' steps/s') };
}

function library(): Promise<Row[]> {
  return withEngine({ handlers }, async (engine) => {
    const run = async (inputs: JsonObject): Promise<string> => {
      const { id, outputs } = await engine.run(FLOW, { inputs });
      check(outputs);
      return id;
    };
    const replay: Way = async (inputs) => {
      const ids = await Promise.all(inputs.map(run));
      return timed(() => forEach(ids, async (id) => check((await engine.replay(id)).outputs)));
    };
    return [await rates('library', (inputs) => timed(() => forEach(inputs, run))), await rates('replay', replay)];
  });
}

function served(): Promise<Row[]> {
  return withServer(async (server) => {
    await server.client.flows.commit('flow', FLOW);
    const client = new GrpcClient(server);
    const rest = async (inputs: JsonObject): Promise<void> => check((await server.start('flow', inputs, 60)).outputs);
    const grpc = async (inputs: JsonObject): Promise<void> =>
      check(JSON.parse((await client.start('flow', 60, inputs)).outputs_json));
    const rows = [
      await rates('REST', (inputs) => timed(() => forEach(inputs, rest))),
      await rates('gRPC', (inputs) => timed(() => forEach(inputs, grpc))),
    ];
    client.close();
    return rows;
  });
}

/** The time runs from the sending of the messages until each has its run completed. */
async function kafka(): Promise<Row> {
  const broker = await startKafka();
  const { brokers } = broker;
  const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING }).producer({
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  try {
    await broker.createTopic(TOPIC, 4);
    await producer.connect();
    return await withServer(
      async (server) => {
        await server.client.flows.commit('flow', startedBy(FLOW, { kafka: { topic: TOPIC } }));
        let sent = 0;
        return rates('Kafka', (inputs) =>
          timed(async () => {
            for (let at = 0; at < inputs.length; at += 20) {
              const messages = inputs.slice(at, at + 20).map((value) => ({ value: JSON.stringify(value) }));
              await producer.send({ topic: TOPIC, messages });
            }
            await completed(server, (sent += inputs.length));
          }),
        );
      },
      ['--kafka', brokers.join()],
      { EDDY_KAFKA_TOPICS: `default:${TOPIC}` },
    );
  } finally {
    await producer.disconnect();
    await broker.dispose();
  }
}

async function opened(): Promise<Row> {
  const stage = await Stage.start({ handlers: HANDLERS });
  try {
    const page = await stage.open('/flows');
    await stage.client.flows.commit('flow', FLOW);
    const time = async (lines: number): Promise<number> => {
      const start = { inputs: ordersOf(lines, 1)[0] };
      return timeOpening(page, await stage.client.runs.start('flow', start, { wait: 60 }));
    };
    return { measurement: 'console: opening a run with each of those', figure: await atEachSize(time, ' ms') };
  } finally {
    await stage.stop();
  }
}

/** A chain of ten steps, each of which changes every line of an order, through each interface. */
export async function* records(): AsyncGenerator<Row> {
  yield* await library();
  yield* await served();
  yield await kafka();
  yield await opened();
}

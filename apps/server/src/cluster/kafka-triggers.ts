import type { INestApplicationContext } from '@nestjs/common';
import { isJsonObject, type Json } from '#libs/json';
import { persist, Subscriptions, type KafkaSettings, type Report, type Subscription } from '#libs/kafka';
import { DEFAULT_ORGANISATION, digest, Refusal } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import type { Caller } from '../bus/caller.js';
import { problemOf } from '../bus/problem.js';
import { Directory } from '../core/directory.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { StartRun } from '../runs/start.commands.js';
import { EmitEvent } from '../runs/steer.commands.js';
import type { Grant, Grants } from './grants.js';

const REFRESH_MS = 1000;
/** These say that the message has had its run. */
const DONE_BEFORE = new Set(['conflict', 'pruned']);

/** Turns the messages of granted topics into runs and outside events. */
export class KafkaTriggers {
  readonly #subscriptions: Subscriptions;
  readonly #bus: Bus;
  /** The versions of flows that have been warned of. */
  readonly #ungranted = new WeakSet<object>();

  constructor(
    private readonly app: INestApplicationContext,
    kafka: KafkaSettings,
    private readonly grants: Grants,
    report: Report,
  ) {
    this.#subscriptions = new Subscriptions(kafka, report);
    this.#bus = app.get(Bus);
    const { stopping } = app.get(Lifecycle);
    stopping.addEventListener('abort', () => this.#subscriptions.keep([]));
    const refresh = async (): Promise<void> => {
      const wanted = await this.#wanted();
      if (!stopping.aborted) this.#subscriptions.keep(wanted);
    };
    void persist('Looking for Kafka triggers', stopping, report, refresh, REFRESH_MS);
  }

  close(): Promise<void> {
    return this.#subscriptions.close();
  }

  async #wanted(): Promise<Subscription[]> {
    const { organisations } = this.app.get(Directory);
    const exists = ({ organisation }: Grant): boolean => organisations.has(organisation);
    const wanted = this.grants.events.filter(exists).map((grant) => this.#events(grant));
    const granted = this.grants.runs.filter(exists);
    for (const organisation of new Set([DEFAULT_ORGANISATION, ...granted.map((grant) => grant.organisation)])) {
      for (const { latest, archived } of await this.app.get(Tenants).of(organisation).flows.all()) {
        const topic = latest.start?.kafka?.topic;
        if (topic === undefined || archived) continue;
        const grant = granted.find((one) => one.organisation === organisation && one.topic === topic);
        if (grant) wanted.push(this.#runs(grant, latest.name));
        else if (!this.#ungranted.has(latest)) {
          this.#ungranted.add(latest);
          const remedy = `Add ${organisation}:${topic} to EDDY_KAFKA_TOPICS.`;
          this.app.get(Log).warn({ organisation, flow: latest.name }, `A flow's topic is not granted. ${remedy}`);
        }
      }
    }
    return wanted;
  }

  #runs({ organisation, topic }: Grant, name: string): Subscription {
    return {
      name: `runs.${digest(`${organisation}/${name}/${topic}`)}`,
      topic,
      headers: { organisation, flow: name },
      take: (inputs, once) =>
        judge(this.#bus.send(new StartRun(callerIn(organisation), { name, inputs }, { once, alwaysQueue: true }))),
    };
  }

  #events({ organisation, topic }: Grant): Subscription {
    const take = async (value: Json, id: string): Promise<void> => {
      if (!isJsonObject(value))
        throw Refusal.of('invalid_message', 'An event is a JSON object with event, correlation, data and id.');
      await judge(this.#bus.send(new EmitEvent(callerIn(organisation), { ...value, id: value.id ?? id })));
    };
    return { name: `events.${digest(`${organisation}/${topic}`)}`, topic, headers: { organisation }, take };
  }
}

function callerIn(organisation: string): Caller {
  return { organisation, name: 'kafka', role: 'run' };
}

/** Lets through only the refusals that make a dead letter. */
async function judge(sent: Promise<unknown>): Promise<void> {
  try {
    await sent;
  } catch (error) {
    const { code, status, detail } = problemOf(error);
    if (DONE_BEFORE.has(code)) return;
    // These say nothing against the message, which must wait.
    throw error instanceof Refusal && (code === 'archived' || status === 429 || status === 503)
      ? new Error(detail)
      : error;
  }
}

import { isOwnTopic, type KafkaSettings } from '#libs/kafka';
import { Refusal } from '#libs/runtime';
import type { Settings } from '../settings.js';

export interface Grant {
  organisation: string;
  topic: string;
}

/** The topics that the operator lets each organisation read. */
export interface Grants {
  /** Its flows may be started by these. */
  runs: Grant[];
  /** Every message of these is an outside event for it. */
  events: Grant[];
}

/** @throws Refusal `usage` */
export function grantsOf(settings: Settings, kafka: KafkaSettings): Grants {
  const read = (variable: string): Grant[] =>
    (settings.text(variable)?.match(/[^\s,]+/g) ?? []).map((entry) => {
      const [, organisation, topic] = /^([\w.-]+):([\w.-]{1,249})$/.exec(entry) ?? [];
      if (!organisation || !topic)
        throw Refusal.of(
          'usage',
          `${variable} is a list of ORGANISATION:TOPIC, such as default:orders; got "${entry}".`,
        );
      if (isOwnTopic(kafka, topic))
        throw Refusal.of('usage', `${variable} names ${topic}, which is Eddy's or Kafka's own and cannot be granted.`);
      return { organisation, topic };
    });
  return { runs: read('EDDY_KAFKA_TOPICS'), events: read('EDDY_KAFKA_EVENT_TOPICS') };
}

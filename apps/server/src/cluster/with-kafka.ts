import { deadLetterTopic, eventsTopic, kafkaSettings, prepareTopic, type KafkaSettings } from '#libs/kafka';
import { openLocal, type Infrastructure } from '../core/infrastructure.js';
import { Log } from '../core/log.js';
import { Metrics } from '../core/metrics.js';
import type { Settings } from '../settings.js';
import { Cluster } from './cluster.js';
import { grantsOf } from './grants.js';
import { KafkaTriggers } from './kafka-triggers.js';

/** The infrastructure of a server that has `--kafka`: a cluster's, or one machine's with Kafka's triggers. */
export async function openWithKafka(settings: Settings): Promise<Infrastructure> {
  const kafka = kafkaSettings(settings.kafka!, settings.env);
  const grants = grantsOf(settings, kafka);
  await prepareTopic(kafka, deadLetterTopic(kafka), 1);
  const cluster = settings.store === undefined ? undefined : await openCluster(settings, kafka);
  const base = cluster ?? (await openLocal(settings));
  let triggers: KafkaTriggers | undefined;
  return {
    store: base.store,
    presence: base.presence,
    history: base.history,
    assignment: cluster?.assignment,
    peers: cluster?.peers,
    demandRoom: () => cluster?.demandRoom(),
    join(app) {
      const report = (err: Error): void => {
        app.get(Metrics).faults.inc({ kind: 'kafka' });
        app.get(Log).error(err.message);
      };
      cluster?.join(app, report);
      triggers = new KafkaTriggers(app, kafka, grants, report);
    },
    async close() {
      await Promise.all([triggers?.close(), base.close()]);
    },
  };
}

async function openCluster(settings: Settings, kafka: KafkaSettings): Promise<Cluster> {
  return Cluster.open({
    lagSecondsMax: settings.whole('EDDY_MAX_LAG_SECONDS', 30),
    settings: kafka,
    storeUrl: settings.store!,
    historyUrl: settings.history!,
    partitions: await prepareTopic(kafka, eventsTopic(kafka), kafka.partitions),
  });
}

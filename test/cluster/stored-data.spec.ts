import { randomUUID } from 'node:crypto';
import type { Message } from 'kafkajs';
import { launchDouble, serveWith } from '../stored-data/launch.js';
import { BROKER_SETTINGS, kafkaEnv, PARTITIONS } from '../stored-data/server/files.js';
import { describeStoredServer } from '../stored-data/server/suite.js';
import { HANDLERS } from '../stored-data/server/world.js';
import { query, startKafka } from './services/index.js';
import { produce, STORES, useServices } from './suite.js';

const { services } = useServices(() => startKafka(BROKER_SETTINGS));

for (const name of STORES) {
  describeStoredServer({
    name,
    async restore(fixture, folder) {
      const { kafka, postgres } = services;
      const history = await postgres.createDatabase();
      await query(history, fixture.read('dump.sql').toString());
      const double = name === 'esdb' ? await launchDouble(fixture.copy('events.jsonl', folder)) : undefined;
      const store = double?.url ?? history;

      // Each message gets its old offset, which the read models hold.
      const prefix = `${name}-${randomUUID()}`;
      const messages: Message[] = JSON.parse(fixture.read('topic.json').toString());
      await kafka.createTopic(`${prefix}.events`, PARTITIONS);
      await produce(kafka, `${prefix}.events`, ...messages.map((message) => [message]));

      const read = ['--store', store];
      return {
        serve: serveWith(...read, '--history', history, '--kafka', kafka.brokers.join(), '--handlers', HANDLERS),
        env: kafkaEnv(prefix),
        read,
        upkeep: [...read, '--history', history],
        close: double?.kill,
      };
    },
    hasReadModels: true,
  });
}

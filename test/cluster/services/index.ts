export { type EsdbDouble, startEsdbDouble } from './esdb.js';
export { type KafkaBroker, startKafka } from './kafka.js';
export { type Postgres, query, startPostgres } from './postgres.js';
export { freePort, type Service } from './service.js';

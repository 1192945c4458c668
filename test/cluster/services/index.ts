export { run } from './cache.js';
export { type Certificate, makeCertificate } from './certificate.js';
export { type EddyServer, startEddy } from './eddy.js';
export { type EsdbDouble, startEsdbDouble } from './esdb.js';
export { type KafkaBroker, startKafka, startKafkaCluster } from './kafka.js';
export { type PgBouncer, startPgBouncer } from './pgbouncer.js';
export { type Postgres, query, startPostgres } from './postgres.js';
export { freePort, newFolder, ROOT, type Service } from './service.js';

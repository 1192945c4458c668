const { createJiti } = module.require('jiti');

/** Starts Kafka and PostgreSQL once for the whole suite. Each stage has its own topics and tables on them. */
module.exports = async () => {
  // Jest does not map the names of modules here, so it could not load the services' files.
  const jiti = createJiti(__filename);
  const { startKafka } = await jiti.import('../cluster/services/kafka.ts');
  const { startPostgres } = await jiti.import('../cluster/services/postgres.ts');
  const [kafka, postgres] = await Promise.all([startKafka(), startPostgres()]);
  // A service ends, and its folder is removed, when this process ends.
  process.env.EDDY_TEST_KAFKA = kafka.brokers.join();
  process.env.EDDY_TEST_POSTGRES = postgres.url;
};

module.exports = {
  ...module.require('../jest.shared.js'),
  roots: ['<rootDir>/test/cluster'],
  // The first run also fetches the servers, and a busy machine is many times slower.
  testTimeout: 900_000,
};

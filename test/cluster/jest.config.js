module.exports = {
  ...module.require('../../jest.config.js'),
  rootDir: '../..',
  roots: ['<rootDir>/test/cluster'],
  testPathIgnorePatterns: [],
  // The first run also fetches the servers, and a busy machine is many times slower.
  testTimeout: 900_000,
};

module.exports = {
  ...module.require('../../jest.config.js'),
  rootDir: '../..',
  roots: ['<rootDir>/test/cluster'],
  testPathIgnorePatterns: [],
  // The first run also fetches the servers.
  testTimeout: 300_000,
};

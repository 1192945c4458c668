module.exports = {
  ...module.require('../../jest.config.js'),
  rootDir: '../..',
  roots: ['<rootDir>/test/package'],
  testPathIgnorePatterns: [],
  // An install from Git may compile SQLite twice.
  testTimeout: 1_200_000,
};

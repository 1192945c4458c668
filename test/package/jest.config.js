module.exports = {
  ...module.require('../jest.shared.js'),
  roots: ['<rootDir>/test/package'],
  // An install from Git may compile SQLite twice.
  testTimeout: 1_200_000,
};

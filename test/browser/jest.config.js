module.exports = {
  ...module.require('../../jest.config.js'),
  rootDir: '../..',
  roots: ['<rootDir>/test/browser'],
  testPathIgnorePatterns: [],
  ...(process.env.EDDY_TEST_CLUSTER && { globalSetup: '<rootDir>/test/browser/cluster-setup.js' }),
};

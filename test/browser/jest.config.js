module.exports = {
  ...module.require('../jest.shared.js'),
  roots: ['<rootDir>/test/browser'],
  ...(process.env.EDDY_TEST_CLUSTER && { globalSetup: '<rootDir>/test/browser/cluster-setup.js' }),
};

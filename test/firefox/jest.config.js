module.exports = {
  ...module.require('../../jest.config.js'),
  rootDir: '../..',
  roots: ['<rootDir>/test/firefox'],
  testPathIgnorePatterns: [],
};

module.exports = {
  ...module.require('../jest.shared.js'),
  roots: ['<rootDir>/test/python'],
};

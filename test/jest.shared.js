const { join } = module.require('node:path');

/** Every suite has these settings. */
module.exports = {
  rootDir: join(__dirname, '..'),
  roots: ['<rootDir>/apps', '<rootDir>/libs', '<rootDir>/test'],
  testEnvironment: 'node',
  testMatch: ['**/*.spec.ts'],
  testTimeout: 120_000,
  // Looking up a global in Jest's sandbox makes the engine several times slower, so modules get these as locals.
  sandboxInjectedGlobals: 'Array JSON Math Number Object Promise Reflect Set String Symbol'.split(' '),
  // node-diff3 comes only as an ES module.
  transformIgnorePatterns: ['/node_modules/(?!node-diff3/)'],
  transform: {
    '\\.ts$|/node-diff3/.*\\.mjs$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
        },
      },
    ],
  },
  moduleNameMapper: {
    '^#libs/(.*)$': '<rootDir>/libs/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};

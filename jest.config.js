module.exports = {
  testEnvironment: 'node',
  roots: ['<rootDir>/apps', '<rootDir>/libs', '<rootDir>/test'],
  testMatch: ['**/*.spec.ts'],
  testPathIgnorePatterns: [
    '/node_modules/',
    '<rootDir>/test/cluster/',
    '<rootDir>/test/browser/',
    '<rootDir>/test/firefox/',
    '<rootDir>/test/python/',
    '<rootDir>/test/package/installed',
  ],
  // Jest leaves one core idle by default, and many of these tests mostly wait for a child process.
  maxWorkers: '100%',
  testTimeout: 60_000,
  // Looking up a global in Jest's sandbox is slow enough to make the engine several times slower, so modules get these as locals.
  sandboxInjectedGlobals: [
    'Array',
    'JSON',
    'Math',
    'Number',
    'Object',
    'Promise',
    'Reflect',
    'Set',
    'String',
    'Symbol',
  ],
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

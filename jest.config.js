const { testTimeout, ...shared } = module.require('./test/jest.shared.js');

/** These suites need more than Node, and each has a configuration of its own. */
const APART = ['test/(browser|cluster|firefox|python)/', 'test/package/installed'];
const FAULTS = 'test/faults/';
/** These take ten seconds or more a file. They are left to `test:long`, so that `npm test` stays under five minutes. */
const LONG = [
  'apps/cli/test/remote\\.',
  'apps/server/test/(grpc|live|process|schedules|secrets|traces|workers)\\.',
  'libs/event-store/test/(esdb-store|sqlite-space)\\.',
  'libs/engine/test/properties\\.',
  'libs/flow/test/robustness\\.',
  'libs/sdk/test/(builder-nesting|nested-flows)\\.',
  'libs/kafka/test/same-rows\\.',
  'libs/runtime/test/(properties|sagas)\\.',
  'test/(conformance/|licence-audit\\.|limits/|simulation/|stored-data/)',
];

const inRoot = (pattern) => `<rootDir>/${pattern}`;
const allBut = (patterns) => [`<rootDir>/(?!${patterns.join('|')})`];

module.exports = {
  testTimeout,
  // Jest leaves one core idle by default, and many of these tests mostly wait for a child process.
  maxWorkers: '100%',
  projects: [
    { ...shared, displayName: 'quick', testPathIgnorePatterns: [...APART, FAULTS, ...LONG].map(inRoot) },
    { ...shared, displayName: 'long', testPathIgnorePatterns: allBut(LONG) },
    { ...shared, displayName: 'faults', testPathIgnorePatterns: allBut([FAULTS]) },
  ],
};

// Imports point down this list only.
const rooms = [
  'apps/cli',
  'apps/server',
  'apps/console',
  'libs/nest',
  'libs/sdk',
  'libs/client',
  'libs/kafka',
  'libs/history',
  'libs/runtime',
  'libs/handlers',
  'libs/event-store',
  'libs/engine',
  'libs/flow',
  'libs/expression',
  'libs/json',
];
const tests = '(\\.spec\\.ts$|/test/)';

module.exports = {
  forbidden: [
    ...rooms.slice(1).map((room, above) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: `^${room}/` },
      to: { path: `^(${rooms.slice(0, above + 1).join('|')})/` },
    })),
    {
      name: 'enter-through-the-index',
      severity: 'error',
      from: { path: '^((?:apps|libs)/[^/]+)/' },
      to: { path: '^libs/', pathNot: ['^$1/', '/test/', '^libs/[^/]+/src/index\\.ts$'] },
    },
    {
      name: 'no-node-in-pure-rooms',
      comment: 'The engine does no I/O, and the others also run in a browser.',
      severity: 'error',
      from: { path: '^libs/(engine|client|flow|expression|json)/', pathNot: tests },
      to: { dependencyTypes: ['core'] },
    },
    {
      name: 'the-console-runs-in-a-browser',
      comment: 'From the rooms that need Node it may take only types.',
      severity: 'error',
      from: { path: '^apps/console/src/' },
      to: { path: '^libs/', pathNot: '^libs/(client|engine|flow|expression|json)/', dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'the-store-knows-no-runs',
      severity: 'error',
      from: { path: '^libs/event-store/' },
      to: { path: '^libs/(engine|flow|expression)/' },
    },
    {
      name: 'no-cycles',
      comment: 'Imports of types count too.',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
    { name: 'resolvable', severity: 'error', from: {}, to: { couldNotResolve: true } },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '/fixtures/' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['eddy-source', 'require', 'node', 'import', 'default'],
    },
  },
};

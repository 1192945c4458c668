import { useServices } from './suite.js';
import { ROWS, runTwoImports } from './two-imports.js';

const { clusterOn } = useServices();

it("keeps two imports on three servers within a partner's rate", async () => {
  const { served, ...rest } = await runTwoImports((env) => clusterOn('postgres', env));
  expect(rest).toEqual({ refused: 0, attempts: [ROWS, ROWS, 0], statuses: ['completed', 'completed'] });
  expect(served).toHaveLength(2 * ROWS);
});

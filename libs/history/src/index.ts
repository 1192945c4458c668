export type { History, RunFilter, RunSummary } from './history.js';
export { openSqliteHistory } from './sqlite-history.js';

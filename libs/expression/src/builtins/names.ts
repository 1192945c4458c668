import { FILTERS, TESTS } from './filters.js';
import { FUNCTIONS } from './functions.js';
import { METHODS } from './methods.js';

export const GLOBALS: readonly string[] = [...FUNCTIONS.keys()].sort();
export const FILTER_NAMES: readonly string[] = [...FILTERS.keys()].sort();
export const TEST_NAMES: readonly string[] = [...TESTS.keys()].sort();
export const METHOD_NAMES: readonly string[] = [
  ...new Set(Object.values(METHODS).flatMap((methods) => [...methods.keys()])),
].sort();

import { FILTERS, TESTS } from './filters.js';
import { FUNCTIONS } from './functions.js';

export const GLOBALS: readonly string[] = [...FUNCTIONS.keys()].sort();
export const FILTER_NAMES: readonly string[] = [...FILTERS.keys()].sort();
export const TEST_NAMES: readonly string[] = [...TESTS.keys()].sort();

export * from './json.js';
export * from './types.js';

export * from './big-integer.js';
export * from './measure.js';
export { parseJson } from './parse.js';
export { placeOf } from './place.js';
export { sameJson } from './same-json.js';
export { identityText, stringifyJson } from './stringify.js';
export * from './values.js';

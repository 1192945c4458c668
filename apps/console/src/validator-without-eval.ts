/*
 * Takes the place of libs/flow's json-schema/validator.ts in the browser. That module compiles schemas with ajv, which
 * needs eval, and the content security policy forbids it. The server applies schemas when a flow is committed or started.
 */

export function schemaProblem(): undefined {}

export function misfitsOf(): never[] {
  return [];
}

export function payloadProblems(): never {
  throw new Error('Only the server can check a payload against its schema.');
}

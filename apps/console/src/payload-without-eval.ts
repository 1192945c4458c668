/*
 * Takes the place of libs/flow's payload.ts in the browser. That module compiles schemas with ajv, which needs eval,
 * and the content security policy forbids it. The server checks a `payload_schema` when the flow is committed.
 */

export function schemaProblem(): undefined {}

export function payloadProblems(): never {
  throw new Error('Only the server can check a payload against its schema.');
}

import type { JsonObject } from '#libs/json';

function closed(properties: JsonObject): JsonObject {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

/** These tell validation what the built-in handlers return. Their calls need no check, and are spared its cost. */
export const RETURNS = {
  merge: closed({ merged: { type: 'array' } }),
  emit: closed({ id: { type: 'string' } }),
  http: closed({ status: { type: 'integer' }, headers: { type: 'object' }, body: {} }),
};

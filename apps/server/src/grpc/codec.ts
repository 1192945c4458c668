import type { MessageTypeDefinition, PackageDefinition } from '@grpc/proto-loader';
import { parseJson, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';

export const PACKAGE = 'eddy.v1';

export const JSON_ENDING = '_json';

type Descriptor = { name: string; field: { name: string; typeName: string }[] };

/** Turns a request into the fields of its operation. */
export function decode(request: JsonObject): JsonObject {
  const given: JsonObject = {};
  for (const [name, value] of Object.entries(request)) {
    try {
      if (name.endsWith(JSON_ENDING)) given[name.slice(0, -JSON_ENDING.length)] = parseJson(value as string);
      else given[name] = value;
    } catch (error) {
      throw Refusal.of('bad_body', `${name} cannot be read as JSON: ${(error as Error).message}.`);
    }
  }
  return given;
}

/** Turns a result into a message. The field `x` gets its key `x`, `x_json` gets that as JSON, and `json` gets it all. */
export function encode(definitions: PackageDefinition, type: object, result: unknown): object {
  if (typeof result === 'string') return { text: result };
  const message: Record<string, unknown> = {};
  for (const { name, typeName } of (type as Descriptor).field) {
    const isJson = name === 'json' || name.endsWith(JSON_ENDING);
    const value = name === 'json' ? result : (result as JsonObject)[isJson ? name.slice(0, -JSON_ENDING.length) : name];
    if (value === undefined) continue;
    if (isJson) message[name] = JSON.stringify(value);
    else if (!typeName || value === null) message[name] = value;
    else {
      const { type: inner } = definitions[`${PACKAGE}.${typeName}`] as MessageTypeDefinition<object, object>;
      message[name] = Array.isArray(value)
        ? value.map((item) => encode(definitions, inner, item))
        : encode(definitions, inner, value);
    }
  }
  return message;
}

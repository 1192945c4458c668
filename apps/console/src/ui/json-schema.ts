import { isJsonObject, type Json, type JsonObject } from '#libs/json';

export interface Property {
  name: string;
  schema: JsonObject;
  required: boolean;
}

/** A schema may also be `true`, or missing, and then says nothing. */
export function asSchema(schema: Json | undefined): JsonObject {
  return isJsonObject(schema) ? schema : {};
}

export function propertiesOf({ properties, required }: JsonObject): Property[] {
  return Object.entries(asSchema(properties)).map(([name, schema]) => ({
    name,
    schema: asSchema(schema),
    required: Array.isArray(required) && required.includes(name),
  }));
}

export function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** Gives the attributes of an `<input>` for a number. */
export function numberAttributes({ type, minimum, maximum }: JsonObject): object {
  return { type: 'number', step: type === 'integer' ? 1 : 'any', min: minimum, max: maximum };
}

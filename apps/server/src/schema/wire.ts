import { z } from 'zod';
import type { Json } from '#libs/json';

/** What OpenAPI, the `.proto` and the typed client need to know about a schema besides its shape. */
export interface Wire {
  /** The name of an OpenAPI component, of a message, and of a type of the client. */
  name?: string;
  /** The message or scalar type in the `.proto`. Schemas that give the same message share it. */
  proto?: string;
  /** The client's type, where a library declares it already: `engine.RunView` is `RunView` of `#libs/engine`. */
  ts?: string;
  /** The message also has the field `json`, which holds the whole value. */
  whole?: true;
  /** The message has only one of its optional fields at a time. This names their `oneof`. */
  oneof?: string;
  /** The comment on the message and on the type. */
  note?: string;
}

/** The JSON Schema of a zod schema, in the flat dialect of OpenAPI 3.0. Every copy of the API is made from these. */
export interface Described {
  type?: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  description?: string;
  nullable?: boolean;
  enum?: Json[];
  items?: Described;
  anyOf?: Described[];
  properties?: Record<string, Described>;
  required?: string[];
  wire?: Wire;
}

export function wire<Schema extends z.ZodType>(schema: Schema, about: Wire): Schema {
  return schema.meta({ wire: about });
}

export function described(schema: z.ZodType): Described {
  return jsonSchemaOf(schema, 'openapi-3.0') as Described;
}

/** The JSON Schema for a client that knows nothing of `wire`. */
export function plainSchemaOf(schema: z.ZodType): object {
  const { $schema, ...plain } = jsonSchemaOf(schema, 'draft-2020-12', (json) => delete json.wire);
  return plain;
}

function jsonSchemaOf(
  schema: z.ZodType,
  target: string,
  change?: (json: z.core.JSONSchema.BaseSchema) => void,
): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, {
    target,
    io: 'input',
    unrepresentable: 'any',
    override: ({ jsonSchema }) => {
      // zod states the range of safe integers on every integer, which tells a reader nothing.
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      change?.(jsonSchema);
    },
  });
}

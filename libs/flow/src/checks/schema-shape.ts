import { getKey, isJsonObject, type Json, type JsonObject } from '#libs/json';
import { BOOLEAN, deferred, listOf, mappingOf, NULL, NUMBER, TEXT, union, UNKNOWN, type Shape } from './shape.js';

const PLAIN: Record<string, Shape> = { string: TEXT, number: NUMBER, integer: NUMBER, boolean: BOOLEAN, null: NULL };

const shapes = new WeakMap<JsonObject, Shape>();

/**
 * Gives the shape of the values that fit a JSON Schema. A value obeys all of a schema's keywords, so those that are not
 * read here can only make the shape wider than it need be.
 */
export function shapeOfSchema(schema: JsonObject): Shape {
  if (!shapes.has(schema)) shapes.set(schema, new SchemaReader(schema).part(schema)());
  return shapes.get(schema)!;
}

class SchemaReader {
  private readonly parts = new Map<JsonObject, () => Shape>();

  constructor(private readonly root: JsonObject) {}

  part(schema: Json | undefined): () => Shape {
    // A part with an `$id` of its own changes what the references inside it mean.
    if (!isJsonObject(schema) || (schema !== this.root && schema.$id !== undefined)) return () => UNKNOWN;
    if (!this.parts.has(schema))
      this.parts.set(
        schema,
        deferred(() => this.read(schema)),
      );
    return this.parts.get(schema)!;
  }

  private read(schema: JsonObject): Shape {
    const { type, properties, items, $ref, anyOf, oneOf, allOf } = schema;
    const choices = anyOf ?? oneOf ?? (Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined);
    if (properties === undefined && items === undefined) {
      if (typeof $ref === 'string') return this.part(this.target($ref))();
      if (Array.isArray(choices)) return union(choices.map((choice) => this.part(choice)()));
    }
    const types = [type ?? (properties === undefined ? 'any' : 'object')].flat();
    return union(types.map((name) => this.ofType(name, schema)));
  }

  private ofType(type: Json, schema: JsonObject): Shape {
    const { items, prefixItems, properties, patternProperties, additionalProperties } = schema;
    if (type === 'array') return listOf(this.part(prefixItems === undefined ? items : undefined));
    if (type !== 'object') return (typeof type === 'string' && getKey(PLAIN, type)) || UNKNOWN;
    const fields = Object.entries(isJsonObject(properties) ? properties : {});
    const others = patternProperties === undefined ? additionalProperties : undefined;
    return mappingOf(
      fields.map(([name, field]) => [name, this.part(field)]),
      others === false ? undefined : { rest: this.part(others) },
    );
  }

  private target(reference: string): Json | undefined {
    const [start, ...keys] = reference.split('/');
    let part: Json | undefined = start === '#' ? this.root : undefined;
    for (const key of keys) part = isJsonObject(part) ? getKey(part, key) : undefined;
    return part;
  }
}

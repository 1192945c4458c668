import type { INestApplication } from '@nestjs/common';
import type { OpenAPIObject } from '@nestjs/swagger';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import { demand } from '../bus/caller.js';
import { Directory } from '../core/directory.js';
import { Tenants } from '../core/tenants.js';
import type { Committed } from '../flows/catalogue.js';
import { GetFlow } from '../flows/flows.queries.js';

const START_PATH = '/v1/flows/{name}/runs';

interface StartOperation {
  parameters: { in: string }[];
  requestBody: { content: Record<string, { schema: { properties: object } }> };
}

/** Adds a route for starting each of the caller's flows, with that flow's inputs. */
export async function withFlows(
  app: INestApplication,
  document: OpenAPIObject,
  authorization?: string,
): Promise<OpenAPIObject> {
  const caller = await app.get(Directory).authenticate(authorization);
  demand(caller, GetFlow.declaration);
  const start = document.paths[START_PATH]!.post as unknown as StartOperation;
  const paths: Record<string, object> = { ...document.paths };
  for (const { archived, latest } of await app.get(Tenants).of(caller.organisation).flows.all()) {
    if (!archived)
      paths[START_PATH.replace('{name}', encodeURIComponent(latest.name))] = { post: startOf(latest, start) };
  }
  return { ...document, paths };
}

function startOf({ name, description, inputs_schema }: Committed, start: StartOperation): object {
  const { schema } = start.requestBody.content['application/json']!;
  const inputs = asOpenApi(inputs_schema);
  const required = inputs.required !== undefined;
  const body = { ...schema, properties: { ...schema.properties, inputs }, ...(required && { required: ['inputs'] }) };
  return {
    ...start,
    tags: ['Your flows'],
    operationId: `StartRun_${name}`,
    summary: `Start a run of ${name}`,
    description,
    parameters: start.parameters.filter((parameter) => parameter.in !== 'path'),
    requestBody: { required, content: { 'application/json': { schema: body } } },
  };
}

/** OpenAPI 3.0 has an older dialect of JSON Schema. */
function asOpenApi(written: JsonObject): JsonObject {
  const { type, const: only, examples, exclusiveMinimum, exclusiveMaximum, required, ...schema } = written;
  const convert = (part: Json): Json => (isJsonObject(part) ? asOpenApi(part) : part);
  for (const key of ['items', 'additionalProperties']) if (key in schema) schema[key] = convert(schema[key]!);
  for (const key of ['anyOf', 'oneOf']) if (key in schema) schema[key] = (schema[key] as Json[]).map(convert);
  if (isJsonObject(schema.properties)) {
    schema.properties = Object.fromEntries(
      Object.entries(schema.properties).map(([key, part]) => [key, convert(part)]),
    );
  }
  const types = [type ?? []].flat().filter((name) => name !== 'null');
  if (types.length === 1) schema.type = types[0]!;
  // It has no list of types.
  if (types.length > 1) schema.allOf = [{ anyOf: [type!].flat().map((name) => asOpenApi({ type: name })) }];
  if (schema.type === 'array') schema.items ??= {};
  if (types.length === 1 && ([type].flat().includes('null') || schema.default === null)) schema.nullable = true;
  if (only !== undefined || type === 'null') schema.enum = [only ?? null];
  if (Array.isArray(examples) && examples.length > 0) schema.example = examples[0]!;
  if (Array.isArray(required) && required.length > 0) schema.required = required;
  if (exclusiveMinimum !== undefined) Object.assign(schema, { minimum: exclusiveMinimum, exclusiveMinimum: true });
  if (exclusiveMaximum !== undefined) Object.assign(schema, { maximum: exclusiveMaximum, exclusiveMaximum: true });
  return schema;
}

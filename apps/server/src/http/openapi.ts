import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule, type OpenAPIObject } from '@nestjs/swagger';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { SECTIONS } from '../api.js';
import { Problem } from '../schema/replies.js';
import { described, type Described } from '../schema/wire.js';
import { withFlows } from './openapi-flows.js';
import { PAGE_HEADERS } from './page-headers.js';
import { routeOf, type Placed, type Route } from './route.js';
import { FEED_TYPE } from './send-feed.js';

const DOCS_PATH = '/docs';

type Components = Record<string, object>;

/** Serves the document, and a page to try it whose files all come from this server. */
export function serveOpenApi(app: INestApplication, version: string): void {
  (app.getHttpAdapter().getInstance() as FastifyInstance).addHook('onRoute', (route) => {
    if (!route.url.startsWith(DOCS_PATH)) return;
    route.onRequest = [route.onRequest ?? []].flat().concat((_, reply, done) => {
      void reply.headers(PAGE_HEADERS);
      done();
    });
  });
  SwaggerModule.setup(DOCS_PATH, app, () => documentOf(app, version), {
    jsonDocumentUrl: `${DOCS_PATH}/openapi.json`,
    raw: ['json'],
    customSiteTitle: 'Eddy API',
    swaggerOptions: { validatorUrl: null },
    patchDocumentOnRequest: (request, _, document) => {
      const { headers, query } = request as FastifyRequest<{ Querystring: { flows?: string } }>;
      return query.flows === 'true' ? withFlows(app, document, headers.authorization) : document;
    },
  });
}

/** Swagger's scanner finds the routes that are not operations: the health check and the webhooks. */
function documentOf(app: INestApplication, version: string): OpenAPIObject {
  const config = new DocumentBuilder().setTitle('Eddy').setVersion(version).addBearerAuth().build();
  const scanned = SwaggerModule.createDocument(app, config);
  const paths: Record<string, object> = {};
  const schemas: Components = {};
  for (const [tag, operations] of Object.entries(SECTIONS)) {
    for (const route of operations.map(routeOf)) {
      const path = route.path.replace(/:(\w+)/g, '{$1}');
      paths[path] = { ...paths[path], [route.method.toLowerCase()]: { tags: [tag], ...operationOf(route, schemas) } };
    }
  }
  return { ...scanned, paths: { ...paths, ...scanned.paths }, components: { ...scanned.components, schemas } };
}

function operationOf({ operation, status, fields }: Route, components: Components): object {
  const { summary, role, firstOrganisation, reply, stream, http = {} } = operation.declaration;
  const media = stream ? FEED_TYPE : http.media?.split(';')[0];
  const other = media ? { [media]: {} } : http.download && { '*/*': { schema: { type: 'string', format: 'binary' } } };
  const content = other ?? (reply && { 'application/json': { schema: schemaOf(described(reply), components) } });
  const problem = { 'application/problem+json': { schema: schemaOf(described(Problem), components) } };
  const statuses = Object.entries({ [status]: 'Done.', ...http.otherStatuses });
  return {
    operationId: operation.name,
    summary,
    description: `Needs the ${role} role${firstOrganisation ? ', in the first organisation' : ''}.`,
    security: [{ bearer: [] }],
    parameters: fields
      .filter((field) => field.in !== 'body' && field.in !== 'text')
      .map(({ in: place, as: name, required, schema: { description, ...schema } }) => ({
        name,
        in: place,
        required,
        description,
        schema: schemaOf(schema, components),
      })),
    requestBody: bodyOf(fields, components),
    responses: {
      ...Object.fromEntries(statuses.map(([code, description]) => [code, { description, content }])),
      default: { description: 'A problem.', content: problem },
    },
  };
}

function bodyOf(fields: Placed[], components: Components): object | undefined {
  const text = fields.find((field) => field.in === 'text');
  if (text) {
    const schema = schemaOf(text.schema, components);
    return { required: true, content: { 'application/yaml': { schema }, 'application/json': { schema } } };
  }
  const inBody = fields.filter((field) => field.in === 'body');
  if (inBody.length === 0) return undefined;
  const required = inBody.filter((field) => field.required).map(({ name }) => name);
  const properties = Object.fromEntries(inBody.map(({ name, schema }) => [name, schemaOf(schema, components)]));
  const schema = { type: 'object', properties, additionalProperties: false, ...(required.length > 0 && { required }) };
  return { required: required.length > 0, content: { 'application/json': { schema } } };
}

/** Moves each named object into `components`, and leaves a reference in its place. */
function schemaOf({ wire, items, anyOf, properties, ...rest }: Described, components: Components): object {
  const inner = (schema: Described): object => schemaOf(schema, components);
  const schema = {
    ...rest,
    // OpenAPI 3.0 allows null among fixed values only if they list it.
    enum: rest.enum && rest.nullable ? [...rest.enum, null] : rest.enum,
    items: items && inner(items),
    anyOf: anyOf?.map(inner),
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, inner(one)])),
  };
  if (!wire?.name || !properties || rest.nullable) return schema;
  components[wire.name] = { ...schema, description: wire.note };
  return { $ref: `#/components/schemas/${wire.name}` };
}

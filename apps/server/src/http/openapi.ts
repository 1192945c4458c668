import type { INestApplication } from '@nestjs/common';
import * as swagger from '@nestjs/swagger';
import type { FastifyInstance } from 'fastify';
import { PAGE_HEADERS } from './page-headers.js';
import type { Binding, Placed, RouteOptions } from './route.js';
import { ref, SHAPES } from './shapes.js';

export const DOCS_PATH = '/docs';

const PARAMETERS = { path: swagger.ApiParam, query: swagger.ApiQuery, header: swagger.ApiHeader };

export function describe({ type, fields }: Binding, summary: string, options: RouteOptions): MethodDecorator[] {
  const { role, firstOrganisation } = type.permission;
  const { status = 200, reply } = options;
  const description = `Needs the ${role} role${firstOrganisation ? ', in the first organisation' : ''}.`;
  const content =
    reply && ('media' in reply ? { [reply.media as string]: {} } : { 'application/json': { schema: reply } });
  const problem = { 'application/problem+json': { schema: ref('Problem') } };
  return [
    swagger.ApiOperation({ operationId: type.name, summary, description }),
    swagger.ApiBearerAuth(),
    swagger.ApiResponse({ status, description: 'Done.', content }),
    ...(status === 202 && options.query?.includes('wait')
      ? [swagger.ApiResponse({ status: 200, description: 'The run ended within `wait`.', content })]
      : []),
    swagger.ApiResponse({ status: 'default', description: 'A problem.', content: problem }),
    ...fields.flatMap(parameterOf),
    ...bodyOf(fields),
  ];
}

/** Serves the document, and a page to try it whose files all come from this server. */
export function serveOpenApi(app: INestApplication, version: string): void {
  const config = new swagger.DocumentBuilder().setTitle('Eddy').setVersion(version).addBearerAuth().build();
  config.components = { ...config.components, schemas: SHAPES };
  (app.getHttpAdapter().getInstance() as FastifyInstance).addHook('onRoute', (route) => {
    if (!route.url.startsWith(DOCS_PATH)) return;
    route.onRequest = [route.onRequest ?? []].flat().concat((_, reply, done) => {
      void reply.headers(PAGE_HEADERS);
      done();
    });
  });
  swagger.SwaggerModule.setup(DOCS_PATH, app, () => swagger.SwaggerModule.createDocument(app, config), {
    jsonDocumentUrl: `${DOCS_PATH}/openapi.json`,
    raw: ['json'],
    customSiteTitle: 'Eddy API',
    swaggerOptions: { validatorUrl: null },
  });
}

function parameterOf({ in: place, as: name, required, schema: { description, ...schema } }: Placed): MethodDecorator[] {
  if (place === 'body' || place === 'text') return [];
  return [PARAMETERS[place]({ name, required, description: description as string, schema })];
}

function bodyOf(fields: Placed[]): MethodDecorator[] {
  const text = fields.find((field) => field.in === 'text');
  if (text)
    return [swagger.ApiConsumes('application/yaml', 'application/json'), swagger.ApiBody({ schema: text.schema })];
  const inBody = fields.filter((field) => field.in === 'body');
  if (inBody.length === 0) return [];
  const required = inBody.filter((field) => field.required).map(({ name }) => name);
  const properties = Object.fromEntries(
    inBody.map(({ name, schema, nullable }) => [name, nullable && schema.type ? { ...schema, nullable } : schema]),
  );
  const schema = { type: 'object', properties, additionalProperties: false, ...(required.length > 0 && { required }) };
  return [swagger.ApiBody({ schema, required: required.length > 0 })];
}

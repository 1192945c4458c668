import type { Method, Operation } from '../bus/operation.js';
import { described, type Described } from '../schema/wire.js';

/** A field of an operation, and where a request has it. */
export interface Placed {
  name: string;
  in: 'path' | 'query' | 'header' | 'body' | 'text';
  /** The name that the field has in that place. */
  as: string;
  schema: Described;
  required: boolean;
}

/** An operation as a REST call. */
export interface Route {
  operation: Operation;
  method: Method;
  path: string;
  status: number;
  fields: Placed[];
}

export function routeOf(operation: Operation): Route {
  const { route, request, reply, stream, http = {} } = operation.declaration;
  const [method, path] = route.split(' ') as [Method, string];
  const placeOf = (name: string): Placed['in'] => {
    if (http.headers?.[name]) return 'header';
    if (path.split('/').includes(`:${name}`)) return 'path';
    if (method === 'GET' || http.query?.includes(name)) return 'query';
    return name === http.text ? 'text' : 'body';
  };
  const { properties = {}, required = [] } = described(request);
  const fields = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: placeOf(name),
    as: http.headers?.[name] ?? name,
    schema,
    required: required.includes(name),
  }));
  return { operation, method, path, status: http.status ?? (reply || stream ? 200 : 204), fields };
}

export function namesIn(place: Placed['in'], fields: Placed[]): string[] {
  return fields.flatMap((field) => (field.in === place ? [field.name] : []));
}

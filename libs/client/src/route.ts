/** Where the fields of an operation go in its REST call. */
export interface Route {
  method: string;
  /** A segment such as `:id` stands for the field of that name. */
  path: string;
  /** The field that is the whole body. */
  text?: string;
  /** The fields that go in headers, each with its header's name. */
  headers?: Record<string, string>;
  /** The fields that go in the query although the call has a body. */
  query?: string[];
  /** The remaining fields go in a JSON body, and not in the query. */
  hasBody?: boolean;
  /** What the reply is, if it is not JSON. */
  gives?: 'text' | 'download';
}

export interface Placed {
  path: string;
  query: Record<string, unknown>;
  headers: Record<string, unknown>;
  /** Text is sent as YAML, and anything else as JSON, in which a `bigint` is a number. */
  body: unknown;
}

export function place(route: Route, fields: object): Placed {
  const rest: Record<string, unknown> = { ...fields };
  const take = (name: string): unknown => {
    const value = rest[name];
    delete rest[name];
    return value;
  };
  // Each value stays one segment of the path, whatever it holds.
  const path = route.path.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(take(name) as string));
  const headers = Object.fromEntries(Object.entries(route.headers ?? {}).map(([name, as]) => [as, take(name)]));
  const query = Object.fromEntries((route.query ?? []).map((name) => [name, take(name)]));
  if (route.hasBody) return { path, headers, query, body: rest };
  const body = route.text && take(route.text);
  return { path, headers, query: { ...query, ...rest }, body };
}

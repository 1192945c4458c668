import 'reflect-metadata';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import { CLIENT_FILE, clientText } from '../generate/client.js';
import { protoText } from '../generate/proto.js';
import { query } from '../src/bus/operation.js';
import { PROTO_FILE } from '../src/package.js';
import { int, mapping, message, string } from '../src/schema/replies.js';
import { request, text, whole } from '../src/schema/requests.js';

/** The `.proto` of the first release, which programs have been compiled against. Never change it. */
const RELEASED = join(__dirname, 'fixtures/released.proto');

/** One line for each rpc and each field, with all that a compiled program depends on. */
function contractOf(file: string) {
  const { 'eddy.v1.Eddy': service, ...messages } = loadSync(file, { keepCase: true }) as Record<string, any>;
  const rpcs = Object.values<any>(service).map(
    ({ path, requestType, responseType, responseStream }) =>
      `${path}(${requestType.type.name}) ${responseStream ? 'stream ' : ''}${responseType.type.name}`,
  );
  const fields = Object.values(messages).flatMap(({ type }) =>
    type.field.map(({ name, number, label, type: kind, typeName }: any) =>
      [`${type.name}.${name}`, number, label, kind, typeName].join(' '),
    ),
  );
  // A `oneof` here is also how the loader records that a field is `optional`.
  const oneofs = Object.values(messages).flatMap(({ type }) =>
    type.oneofDecl.map(({ name }: any) => `${type.name} oneof ${name}`),
  );
  return [...rpcs, ...fields, ...oneofs];
}

it.each([
  ['the .proto', PROTO_FILE, protoText],
  ["the client's operations", CLIENT_FILE, clientText],
])('has %s as `npm run generate` writes it', (_, file, generate) => {
  expect(readFileSync(file, 'utf8')).toBe(generate());
});

it('keeps every rpc, message, field and number of the released .proto', () => {
  const [released, now] = [contractOf(RELEASED), contractOf(PROTO_FILE)];
  expect(released).toEqual(expect.arrayContaining(['Run oneof _version', expect.stringMatching(/^Run.revision 20 /)]));
  expect(released.filter((line) => !now.includes(line))).toEqual([]);
});

it('numbers a new field after the old ones wherever it is declared, and names the messages of a new operation', () => {
  class CountRuns extends query({
    summary: 'Count runs',
    role: 'read',
    route: 'GET /v1/counts',
    request: request({ flow: text('A flow.'), most: whole('A limit.').nullable() }),
    reply: message('Found', { labels: mapping, names: string.array(), revision: int.nullable() }),
  }) {}
  const proto = protoText({ Runs: [CountRuns] }, RELEASED).replace(/^ *\/\/.*\n/gm, '');
  expect(proto).toContain('rpc CountRuns(CountRunsRequest) returns (Found);');
  expect(proto).toContain('message CountRunsRequest {\n  string flow = 1;\n  string most_json = 2;\n}');
  expect(proto).toContain('optional int32 revision = 1;\n  string labels_json = 2;\n  repeated string names = 3;');
});

it('refuses two schemas that give one message different types for a field', () => {
  const giving = (revision: typeof int | typeof string) =>
    query({ summary: 'Find', role: 'read', route: 'GET /v1/found', reply: message('Found', { revision }) });
  expect(() => protoText({ Runs: [giving(int), giving(string)] })).toThrow('Found disagree about revision');
});

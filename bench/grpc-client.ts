import { join } from 'node:path';
import { credentials, loadPackageDefinition, Metadata, type ServiceClientConstructor } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { API_KEY, type Served } from './served.js';

type Run = { id: string; status: string; outputs_json: string };
type Feed = AsyncIterable<{ event?: { type: string }; end?: object }>;

interface Stub {
  StartRun(request: object, key: Metadata, done: (error: Error | null, run: Run) => void): void;
  FollowRun(request: object, key: Metadata): Feed;
  close(): void;
}

const definition = loadPackageDefinition(
  loadSync(join(__dirname, '../../proto/eddy/v1/eddy.proto'), { keepCase: true }),
);
const { Eddy } = (definition.eddy as unknown as { v1: { Eddy: ServiceClientConstructor } }).v1;

export class GrpcClient {
  readonly #stub: Stub;
  readonly #key = new Metadata();

  constructor({ grpc }: Served) {
    const options = { 'grpc.max_receive_message_length': -1 };
    this.#stub = new Eddy(grpc, credentials.createInsecure(), options) as unknown as Stub;
    this.#key.set('authorization', `Bearer ${API_KEY}`);
  }

  start(name: string, wait?: number, inputs?: object): Promise<Run> {
    return new Promise((resolve, reject) => {
      this.#stub.StartRun({ name, wait, inputs_json: JSON.stringify(inputs) }, this.#key, (error, run) =>
        error ? reject(error) : resolve(run),
      );
    });
  }

  follow(id: string): Feed {
    return this.#stub.FollowRun({ id }, this.#key);
  }

  close(): void {
    this.#stub.close();
  }
}

import type * as Service from '../../../server/src/index.js';
import type { Io } from '../io.js';
import type { Options } from '../options.js';
import type { Output } from '../print/output.js';

/** Serves until the first signal. */
export async function serve(options: Options, io: Io, output: Output): Promise<number> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- No other command may wait for Nest to load.
  const { Settings, startServer } = require('../../../server/src/index.js') as typeof Service;
  io.watchWrites?.(() => {}, output.json);
  const stopped = new Promise((resolve) => io.trapSignals?.(resolve));
  const server = await startServer(new Settings(options, io.env), { logTo: io.stderr });
  io.tuneHeap?.();
  io.trapStrays?.((thrown) => server.stray(thrown));
  await output.result({ url: server.url, grpc: server.grpc ?? null, api_key: server.apiKey ?? null }, () =>
    greeting(server),
  );
  const failure = await Promise.race([stopped.then(() => undefined), server.failed]);
  await server.close();
  if (failure) throw failure;
  return 0;
}

function greeting({ url, grpc, apiKey }: Service.Server): string[] {
  const key = apiKey === undefined ? [] : ['', `Admin API key: ${apiKey}`, 'Keep it now: it is not shown again.'];
  return [`Eddy is serving at ${url}`, `Try the API at ${url}/docs`, ...(grpc ? [`gRPC is at ${grpc}`] : []), ...key];
}

import { createWorker, loadHandlers, Refusal, WorkerError } from '#libs/sdk';
import type { Io } from '../io.js';
import type { Options } from '../options.js';
import type { Output } from '../print/output.js';

/** Runs steps for a server until the first signal, and then finishes those in hand. */
export async function work({ server, handlers, concurrency }: Options, io: Io, output: Output): Promise<number> {
  const apiKey = io.env.EDDY_API_KEY?.trim();
  if (server === undefined) throw Refusal.of('usage', 'eddy worker needs --server URL.');
  if (handlers === undefined) throw Refusal.of('usage', 'eddy worker needs --handlers MODULE.');
  if (!apiKey) throw Refusal.of('usage', 'Set EDDY_API_KEY to a key with the role worker or admin.');
  const log = (line: string): void => void io.stderr.write(`${line}\n`);
  io.watchWrites?.(() => {}, output.json);
  try {
    const loaded = await loadHandlers(handlers);
    const worker = createWorker({ url: server, apiKey, handlers: loaded, concurrency, log });
    let isStopping = false;
    io.tuneHeap?.();
    io.trapStrays?.((thrown) =>
      log(
        `Code failed outside any step. The worker goes on. ${(thrown as Error | undefined)?.stack ?? String(thrown)}`,
      ),
    );
    io.trapSignals?.(() => {
      isStopping = true;
      log('Finishing the steps in hand. A second signal ends the worker at once.');
      worker.stop().catch(() => {});
    });
    await worker.connected;
    const names = Object.keys(loaded);
    if (!isStopping) await output.result({ server, handlers: names }, () => [`Running steps of: ${names.join(', ')}`]);
    await worker.stopped;
    return 0;
  } catch (error) {
    throw error instanceof WorkerError ? Refusal.of(error.code, error.message) : error;
  }
}

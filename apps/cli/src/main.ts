#!/usr/bin/env node
import { tuneHeap } from './heap.js';
import type { Io, StopSignal, Stream } from './io.js';
import { runCli } from './run-cli.js';

const SIGNALS: StopSignal[] = ['SIGINT', 'SIGTERM'];

/** Gives a way to write to the stream that `watchWrites` does not intercept. */
function direct(stream: NodeJS.WriteStream): Stream {
  // A failed write is told to its callback too.
  stream.on('error', () => {});
  return {
    write: stream.write.bind(stream),
    isTTY: stream.isTTY,
    get columns() {
      return stream.columns;
    },
  };
}

const io: Io = {
  env: process.env,
  stdin: 0,
  stdout: direct(process.stdout),
  stderr: direct(process.stderr),

  watchWrites(before, divert) {
    for (const name of ['stdout', 'stderr'] as const) {
      const target = io[divert ? 'stderr' : name];
      process[name].write = (...parts: unknown[]): boolean => {
        before();
        target.write(...(parts as [string]));
        // Whoever was told to wait would listen for `drain` on the wrong stream.
        return true;
      };
    }
  },

  trapSignals(stop) {
    const release = (): void => SIGNALS.forEach((signal) => process.off(signal, caught));
    function caught(signal: StopSignal): void {
      // With no listener left, a second signal ends the process at once.
      release();
      stop(signal);
    }
    for (const signal of SIGNALS) process.on(signal, caught);
    return release;
  },

  trapStrays(stop) {
    process.on('uncaughtException', stop).on('unhandledRejection', stop);
    process.once('beforeExit', () => stop('it awaits a promise that nothing can settle'));
  },

  async confirm(question) {
    if (!process.stdin.isTTY) return false;
    const { createInterface } = await import('node:readline/promises');
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    // Ctrl-C and Ctrl-D close the prompt, and count as no.
    const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
    terminal.close();
    return /^y(es)?$/i.test(answer.trim());
  },

  tuneHeap,
};

// The exit is explicit, since a handler may have left a timer or a socket behind. All output has been written by then.
void runCli(process.argv.slice(2), io).then((code) => process.exit(code));

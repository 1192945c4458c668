import { statSync } from 'node:fs';
import { Refusal, type FollowOptions, type RunView } from '#libs/sdk';
import { inputsOf, jsonArgument, labelsOf } from '../arguments.js';
import { EXIT_BY_SIGNAL, EXIT_BY_STATUS } from '../exit-codes.js';
import type { StopSignal } from '../io.js';
import { diagnosticLines } from '../print/diagnostics.js';
import { showProgress } from '../print/progress.js';
import { runLines } from '../print/run.js';
import { styled } from '../print/text.js';
import { hintsFor, type Session } from '../session.js';
import { printStored } from './inspect.js';

/** Printing the tree reads the whole run again, so a run with more steps than this leaves the tree to `show`. */
const TREE_STEPS_MAX = 100_000;

export function run(session: Session, file: string): Promise<number> {
  const { client, options, io } = session;
  const inputs = inputsOf(options, io);
  const labels = labelsOf(options);
  // A pipe cannot be read twice, and a run that exists needs no file.
  const isFile = statSync(file, { throwIfNoEntry: false })?.isFile();
  if (isFile) session.hints = session.hints.with({ flow: file });
  return carry(session, (follow) => {
    const onStart = (id: string): void => {
      follow.onStart?.(id);
      if (isFile) noteWarnings(session, file);
    };
    return client.run(file, { ...follow, onStart, inputs, labels, breakpoints: options.break, runId: options.runId });
  });
}

function noteWarnings({ validate, output, options }: Session, file: string): void {
  if (output.json) return;
  // A server's handlers are not known here.
  const { ok, diagnostics } = validate(file, { unknownHandlers: options.server ? 'warning' : 'error' });
  const warnings = diagnostics.filter(({ code }) => code !== 'unknown_handler');
  if (ok) for (const line of diagnosticLines(warnings)) output.note(line);
}

export function resume(session: Session, id: string): Promise<number> {
  const { client, options } = session;
  const { approve, reject, by, onBehalfOf } = options;
  const answer = { payload: jsonArgument('--payload', options.payload), by, onBehalfOf };
  if (by !== undefined && client.api) throw Refusal.of('usage', "A server records your key's name, and takes no --by.");
  const [stray] =
    Object.entries({ payload: answer.payload, by, 'on-behalf-of': onBehalfOf }).find(
      ([, given]) => given !== undefined,
    ) ?? [];
  if (stray && (approve ?? reject) === undefined)
    throw Refusal.of('usage', `--${stray} goes with --approve KEY or --reject KEY.`);
  const breakpoints = options.clearBreakpoints ? [] : options.break;
  return carry(session, async (follow) => {
    if (breakpoints) await client.setBreakpoints(id, breakpoints);
    if (approve !== undefined) return client.approve(id, approve, { ...follow, ...answer });
    if (reject !== undefined) return client.reject(id, reject, { ...follow, ...answer });
    return client.resume(id, follow);
  });
}

export function retry(session: Session, id: string): Promise<number> {
  const { flow, runId, from, keep, break: breakpoints } = session.options;
  return carry(session, (follow) => session.client.retry(id, { ...follow, flow, runId, from, keep, breakpoints }));
}

export function cancel(session: Session, id: string): Promise<number> {
  const { client, options, output } = session;
  const compensate = options.handlers !== undefined;
  return carry(
    session,
    (follow) => client.cancel(id, { ...follow, compensate }),
    async ({ status, ended_at }) => {
      if (ended_at === null) {
        const command = (await hintsFor(session, id)).resume(id);
        output.note(`The run is being cancelled. Unless another process has it, compensations are left: ${command}`);
      } else if (status !== 'cancelled') output.note(`Nothing was cancelled: the run had already ended.`);
      return 0;
    },
  );
}

export async function emit({ client, options, output }: Session, event: string): Promise<void> {
  const data = jsonArgument('--payload', options.payload);
  const { id, repeated } = await client.emit(event, { correlation: options.correlation!, data, id: options.id });
  await output.result({ ok: true, id, repeated }, () => [
    repeated
      ? `Ignored: an event with the id ${id} came before.`
      : `Stored ${event}.${options.server ? '' : ' Resume the run that waits for it.'}`,
  ]);
}

/** Follows a run until it comes to rest or a signal stops it, then prints it. */
async function carry(
  session: Session,
  start: (follow: FollowOptions) => Promise<RunView>,
  conclude = (run: RunView): number | Promise<number> => EXIT_BY_STATUS[run.status],
): Promise<number> {
  const { client, options, io, output, hints } = session;
  let signal: StopSignal | undefined;
  let endProgress: (() => void) | undefined;
  const stopIfAsked = (): void => {
    if (signal === undefined || session.runId === undefined) return;
    // The advice is printed first, since a second signal leaves no time for it.
    const advice = options.server ? 'The run goes on. Follow it' : 'Carry the run on';
    output.note(`Interrupted. ${advice} with: ${hints.resume(session.runId)}`);
    // The same promise is awaited, and its failure told, when the command is over.
    client.close().catch(() => {});
  };
  // Signals are trapped before the start, since the first handler can be called before `onStart` is.
  const releaseSignals = io.trapSignals?.((caught) => {
    signal = caught;
    stopIfAsked();
  });
  const onStart = (id: string): void => {
    session.runId = id;
    if (!output.json) endProgress = showProgress(output, () => client.progress(id));
    stopIfAsked();
  };

  let run: RunView;
  try {
    run = await start({ steps: output.json && options.steps, onStart });
  } finally {
    releaseSignals?.();
    endProgress?.();
  }
  if (signal) {
    await output.result(run, () => []);
    return EXIT_BY_SIGNAL[signal];
  }
  if (!output.json && (options.steps || run.usage.node_executions <= TREE_STEPS_MAX)) {
    await printStored(session, run.id, client.show.bind(client));
  } else {
    const skipped = styled('dim', `This run is long. For its tree: ${hints.command('show', run.id)}`);
    await output.result(run, async function* () {
      yield* [[skipped], ''];
      yield* runLines(run, client, await hintsFor(session, run.id), false);
    });
  }
  return conclude(run);
}

import { inspect } from 'node:util';
import { ApiError, HandlerError, Refusal, StoreError } from '#libs/sdk';
import { openEngine, openServer } from './open.js';
import { convert, graph, schema, test, validate } from './commands/authoring.js';
import { oneOrAll } from './commands/bulk.js';
import { cancel, emit, resume, retry, run } from './commands/carry.js';
import { init } from './commands/init.js';
import { events, replay, runs, show } from './commands/inspect.js';
import { stats } from './commands/stats.js';
import { jobs } from './commands/jobs.js';
import { audit, backfill, check, rekey } from './commands/operate.js';
import { serve } from './commands/serve.js';
import { work } from './commands/worker.js';
import { backup, deleteRun, prune, rebuild } from './commands/upkeep.js';
import { deleteVar, getVar, listVars, setVar } from './commands/vars.js';
import { EXIT_REFUSED } from './exit-codes.js';
import type { Io } from './io.js';
import { diagnosticLines } from './print/diagnostics.js';
import { Hints } from './print/hints.js';
import type { Output } from './print/output.js';
import type { Invocation } from './program.js';
import type { Command, Session } from './session.js';
import type { CommandName } from './usage.js';

const COMMANDS: Record<Exclude<CommandName, 'serve' | 'worker'>, Command> = {
  init,
  validate,
  run,
  resume,
  retry: oneOrAll('retry', retry),
  cancel: oneOrAll('cancel', cancel),
  emit,
  runs,
  stats,
  show,
  events,
  replay,
  'vars list': listVars,
  'vars get': getVar,
  'vars set': setVar,
  'vars delete': deleteVar,
  backfill,
  check,
  rekey,
  audit,
  delete: oneOrAll('delete', deleteRun),
  jobs,
  prune,
  rebuild,
  backup,
  test,
  graph,
  convert,
  schema,
};

/** Runs a command, and turns whatever stops it into a short message. */
export async function perform({ name, args, options }: Invocation, io: Io, output: Output): Promise<number> {
  const hints = new Hints(options, io.env);
  if (name === 'worker') return work(options, io, output).catch((error) => refuse(error, output, hints));
  if (name === 'serve') return serve(options, io, output).catch((error) => refuse(error, output, hints));
  let session: Session | undefined;
  const stray = new Promise<never>((_, reject) => {
    io.trapStrays?.((thrown) => {
      const message = `Code in the handlers failed outside any step: ${describe(thrown)}`;
      // Once the answer is on its way, the error can no longer matter to the run.
      if (output.answering) output.note(message);
      else reject(Refusal.of('handler_crashed', message));
    });
  });
  io.watchWrites?.(() => output.status(''), output.json);

  try {
    const log = (line: string): void => output.note(line);
    const flow = name === 'run' ? args[0] : options.flow;
    const engine = await Promise.race([openEngine({ ...options, flow }, io, log), stray]);
    // Only `check` has a use for `--handlers` beside `--server`.
    const client = (await openServer(name === 'check' ? { server: options.server } : options, io, log)) ?? engine;
    const [validate, missingHandlers] = [engine.validate.bind(engine), engine.missingHandlers.bind(engine)];
    const checkHandlers = engine.checkHandlers.bind(engine);
    session = { client, validate, missingHandlers, checkHandlers, options, io, output, hints };
    try {
      return (await Promise.race([COMMANDS[name](session, ...args), stray])) ?? 0;
    } finally {
      // A command that was overtaken by a stray error must not answer as well.
      output.seal();
      await client.close();
    }
  } catch (error) {
    const id = session?.runId;
    await refuse(error, output, hints, id);
    if (id !== undefined) output.note(`Run ${id} is kept as it stood. Carry it on with: ${hints.resume(id)}`);
    return EXIT_REFUSED;
  }
}

async function refuse(error: unknown, output: Output, hints: Hints, id?: string): Promise<number> {
  const { diagnostics } = refusalOf(error, hints);
  await output.failure({ ok: false, diagnostics, ...(id !== undefined && { id }) }, diagnosticLines(diagnostics));
  return EXIT_REFUSED;
}

function refusalOf(error: unknown, hints: Hints): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof HandlerError) return Refusal.of('bad_handlers', error.message);
  if (error instanceof StoreError) return Refusal.of('store_error', error.message);
  if (error instanceof ApiError) {
    const { diagnostics, code, detail } = error.problem;
    return diagnostics ? new Refusal(diagnostics) : Refusal.of(code, detail);
  }
  // The event store words its own errors, so this is the file of the read models.
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(String((error as NodeJS.ErrnoException | null)?.code))) {
    return Refusal.of(
      'store_error',
      `history.db in the data folder is damaged. Make it again with: ${hints.command('rebuild', undefined)}`,
    );
  }
  return Refusal.of('internal', `Eddy met an error that it does not know: ${describe(error)}`);
}

/** Gives an error's message, and the one line of its stack that says where it was thrown. */
function describe(thrown: unknown): string {
  const { message, stack } = Object(thrown) as Partial<Error>;
  const place = /^\s+at (?:.*\()?((?!node:)[^()\n]+:\d+):\d+\)?$/m.exec(String(stack))?.[1];
  const text = typeof thrown === 'string' ? thrown : String(message ?? inspect(thrown));
  return `${text.slice(0, 1000)}${place ? ` (${place})` : ''}`;
}

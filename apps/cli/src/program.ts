import { Command, CommanderError } from 'commander';
import { pathFlag, serverFlag, type Options } from './options.js';
import { USAGE, type CommandName, type Usage } from './usage.js';

export interface Invocation {
  name: CommandName;
  args: string[];
  options: Options;
}

type Parsed = Invocation | { help: string } | { version: string } | { misuse: string };

const ON_A_SERVER = new Set(
  'run resume retry cancel emit runs stats show events replay vars worker backfill check rekey audit delete jobs prune'.split(
    ' ',
  ),
);

const EXIT_CODES =
  '\nExit codes: 0 done, 1 failed or cancelled, 2 refused, 3 halted, 4 waiting, 130 or 143 interrupted.';

/** Says what a command line asks for. It prints nothing and does nothing. */
export function parseArguments(argv: string[], columns = 100): Parsed {
  let parsed: Parsed | undefined;
  let help = '';
  const gather = (text: string): void => {
    help += text;
  };
  const program = new Command('eddy')
    .description('A durable workflow engine for flows that loop.')
    .addOption(pathFlag('--data <folder>', 'where runs are kept (default: .eddy)'))
    .addOption(serverFlag)
    .option('--json', 'print one JSON document and nothing else')
    .version(version())
    .exitOverride()
    .configureHelp({ showGlobalOptions: true, helpWidth: columns })
    .configureOutput({ writeOut: gather, writeErr: gather, getOutHasColors: () => false, getErrHasColors: () => false })
    .addHelpText('after', examples([USAGE.init, USAGE.run, USAGE.resume]))
    .addHelpText('after', EXIT_CODES);

  let active = program;
  let vars: Command | undefined;
  program.hook('preSubcommand', (_, command) => {
    active = command;
  });
  for (const [name, usage] of Object.entries(USAGE) as [CommandName, Usage][]) {
    const [first, second] = name.split(' ') as [string, string?];
    const parent = second === undefined ? program : (vars ??= addVars(program));
    const command = parent.command(second ?? first, { isDefault: usage.isDefault }).description(usage.summary);
    if (usage.arguments) command.arguments(usage.arguments);
    for (const option of usage.flags ?? []) command.addOption(option);
    command.addHelpText('after', examples([usage]));
    command.action(() => {
      parsed = { name, args: command.args, options: command.optsWithGlobals() };
    });
  }

  try {
    program.parse(argv, { from: 'user' });
    const { name, options } = parsed as Invocation;
    if (options.server !== undefined && options.store !== undefined)
      return { misuse: 'Give --server or --store, not both.' };
    if (options.server === undefined || ON_A_SERVER.has(name.split(' ')[0]!)) return parsed!;
    return { misuse: `eddy ${name} works on this machine's files, and takes no --server.` };
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.code === 'commander.version') return { version: error.message };
    if (error.exitCode === 0) return { help };
    if (error.code === 'commander.help') return { misuse: `Name a command.\n\n${help.trimEnd()}` };
    const topic = active === program ? 'eddy' : `eddy ${active.name()}`;
    return { misuse: `${error.message.replace(/^error: /, '')}\nSee: ${topic} --help` };
  }
}

function addVars(program: Command): Command {
  return program
    .command('vars')
    .description('Read and change the variables that all flows share')
    .addHelpText('after', examples([USAGE['vars set'], USAGE['vars list']]));
}

function examples(usages: Usage[]): string {
  return `\nExamples:\n${usages.flatMap((usage) => usage.examples.map((line) => `  eddy ${line}`)).join('\n')}`;
}

function version(): string {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- The package is named, since the file's relative path differs once it is built.
  return (require('eddyflow/package.json') as { version: string }).version;
}

import type { RunView } from '#libs/sdk';
import { filtersOf } from '../arguments.js';
import { runLines, STATUS_STYLES } from '../print/run.js';
import { brief, printable, styled, type Line } from '../print/text.js';
import { readOutline, treeLines, type ReadRun } from '../print/tree.js';
import { hintsFor, type Session } from '../session.js';

const EVENT_DETAIL_MAX = 160;
/** `show --json` includes the steps of a run up to this length. A longer run needs `--steps`. */
const SHOWN_STEPS_MAX = 1000;

export function show(session: Session, id: string): Promise<void> {
  const { client, output } = session;
  return printStored(session, id, async (_, options) => {
    const run = await client.show(id, options);
    const lacksSteps = output.json && !run.steps && run.usage.node_executions <= SHOWN_STEPS_MAX;
    return lacksSteps ? client.show(id, { steps: true }) : run;
  });
}

export async function replay(session: Session, id: string): Promise<void> {
  const { client, options, output } = session;
  await printStored(session, id, (_, showOptions) =>
    client.replay(id, { ...showOptions, to: options.to as number | undefined }),
  );
  if (!output.json) output.note('Replayed: every decision came out as it was stored.');
}

/** Prints the run that `read` gives. Without `--json`, the tree of its steps comes first. */
export async function printStored(session: Session, id: string, read: ReadRun): Promise<void> {
  const { client, options, output } = session;
  const whole = options.steps === true;
  const document: RunView | undefined = output.json ? await read(id, { steps: whole }) : undefined;
  await output.result(document, async function* () {
    const [run, outline] = await readOutline(read, id, whole);
    // A child is read as it is now, which does not belong under a parent as it once was.
    const readChild = options.to === undefined ? client.show.bind(client) : undefined;
    yield* treeLines(outline, { whole, readChild });
    yield '';
    yield* runLines(run, client, await hintsFor(session, id), whole);
  });
}

export async function events({ client, options, output }: Session, id: string): Promise<void> {
  const all = client.events(id, { after: options.after });
  await output.result(all, async function* () {
    for await (const { revision, version, type, ...rest } of all) {
      const detail = brief(rest, EVENT_DETAIL_MAX);
      yield [styled('dim', String(revision).padStart(6)), ` ${type.padEnd(18)} `, styled('dim', detail)];
    }
  });
}

export async function runs({ client, options, output }: Session): Promise<void> {
  const found = await client.runs({ ...filtersOf(options), flow: options.flow, children: options.children });
  await output.result(found, (): Line[] => {
    if (found.length === 0) return ['No runs.'];
    const widthOf = (key: 'id' | 'flow'): number =>
      found.reduce((width, run) => Math.max(width, printable(run[key]).length), key.length) + 2;
    const [idWidth, flowWidth] = [widthOf('id'), widthOf('flow')];
    const names = (id: string, name: string): string => id.padEnd(idWidth) + printable(name).padEnd(flowWidth);
    return [
      [styled('bold', `${names('ID', 'FLOW')}${'STARTED'.padEnd(22)}STATUS`)],
      ...found.map((run) => [
        `${names(run.id, run.flow)}${run.started_at.slice(0, 19)}Z  `,
        styled(STATUS_STYLES[run.status], run.status),
        run.error_code === null ? '' : ` (${run.error_code})`,
        run.retried_by ? `, retried as ${run.retried_by}` : '',
        ...Object.entries(run.labels).map(([name, value]) => styled('dim', `  ${name}=${value}`)),
      ]),
    ];
  });
}

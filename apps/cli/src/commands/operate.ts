import type { EddyClient } from '#libs/client';
import type { Break } from '#libs/flow';
import { Refusal } from '#libs/sdk';
import { EXIT_FAILED } from '../exit-codes.js';
import { handlersOf } from '../open.js';
import { figure, plural, styled, type Line } from '../print/text.js';
import { itemsOf, PAGE } from '../remote/pages.js';
import type { Session } from '../session.js';

const IDS_SHOWN = 5;

export function serverOf({ client }: Session, command: string): EddyClient {
  if (client.api) return client.api;
  throw Refusal.of('usage', `eddy ${command} needs --server URL, with the key in EDDY_API_KEY.`);
}

export async function backfill(session: Session, flow: string): Promise<void> {
  const { from, to, dryRun = false } = session.options;
  const range = { from: from!, to: String(to), dry_run: dryRun };
  const { ticks } = await serverOf(session, 'backfill').flows.backfill(flow, range);
  const started = ticks.filter((tick) => tick.started).length;
  await session.output.result({ ok: true, dry_run: dryRun, started, ticks }, () => [
    ...ticks.map(({ scheduled_at, run_id, started }) =>
      dryRun ? scheduled_at : `${scheduled_at}  ${run_id ?? 'pruned'}${started ? '' : '  (had a run)'}`,
    ),
    dryRun
      ? `The range has ${plural(ticks.length, 'past tick')}.`
      : `Started ${figure(started)} of ${plural(ticks.length, 'past tick')}.`,
  ]);
}

export async function check({ client, checkHandlers, options, output }: Session): Promise<number> {
  if (options.handlers === undefined) throw Refusal.of('usage', 'eddy check needs --handlers MODULE.');
  if (options.partial && !client.api) throw Refusal.of('usage', '--partial goes with --server.');
  const result = client.api
    ? await client.api.checkHandlers(await declarationsIn(options), { partial: options.partial })
    : { flows: [], ...(await checkHandlers()) };
  const { ok, flows, runs } = result;
  const count = runs.reduce((sum, group) => sum + group.count, 0);
  await output.result(result, function* (): Generator<Line> {
    for (const { flow, version, problems } of flows) yield* section(`The flow ${flow}, version ${version}`, problems);
    for (const { flow, version, count, ids, problems } of runs) {
      const some = `${ids.slice(0, IDS_SHOWN).join(', ')}${count > IDS_SHOWN ? ', …' : ''}`;
      const of = version === null ? flow : `${flow}, version ${version}`;
      yield* section(`${plural(count, 'unfinished run')} of ${of}: ${some}`, problems);
    }
    const broken = `${client.api ? `${plural(flows.length, 'flow')} and ` : ''}${plural(count, 'unfinished run')}`;
    yield [styled(ok ? 'green' : 'red', `These handlers would break ${broken}.`)];
  });
  return ok ? 0 : EXIT_FAILED;
}

export async function rekey(session: Session): Promise<void> {
  const { secrets } = await serverOf(session, 'rekey').secrets.changeKey();
  await session.output.result({ ok: true, secrets }, () => [
    `Encrypted ${plural(secrets, 'secret')} with the new key. Make that the EDDY_ENCRYPTION_KEY of every server.`,
  ]);
}

export async function audit(session: Session): Promise<void> {
  const api = serverOf(session, 'audit');
  const { limit = 100 } = session.options;
  const actions: Awaited<ReturnType<EddyClient['audit']>>['items'] = [];
  for await (const action of itemsOf((cursor) => api.audit({ cursor, limit: Math.min(limit, PAGE) })))
    if (actions.push(action) === limit) break;
  await session.output.result(actions, () =>
    actions.map(({ at, by, action, subject, result, certain }) =>
      [at, by, action, subject, result && `→ ${result}`, !certain && '(outcome unknown)'].filter(Boolean).join('  '),
    ),
  );
}

async function declarationsIn(options: Session['options']): Promise<object> {
  const [{ HandlerRegistry }, handlers] = await Promise.all([import('#libs/handlers'), handlersOf(options)]);
  const { declarations } = new HandlerRegistry(handlers);
  return Object.fromEntries(Object.keys(handlers!).map((name) => [name, declarations.get(name)]));
}

function section(heading: string, problems: Break[]): Line[] {
  return [
    [styled('bold', heading)],
    ...problems.map(({ node, message }) => `  ${node ? `${node}: ` : ''}${message}`),
    '',
  ];
}

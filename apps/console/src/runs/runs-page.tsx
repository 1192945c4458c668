import { Activity } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { RunStatus } from '#libs/engine';
import type { RunSummary } from '#libs/history';
import { allFlows } from '../flows/all-flows.js';
import { href, Link, setQuery, useSearchParams } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Page } from '../ui/page.js';
import { Badge, Empty, Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { usePages } from './paging.js';
import { Check, RunLink, Status } from './parts.js';
import { durationOf } from './words.js';

const STATUSES: RunStatus[] = ['running', 'waiting', 'paused', 'queued', 'completed', 'failed', 'halted', 'cancelled'];
const PAGE_RUNS = 50;
const REFRESH_MS = 2000;

export default function RunsPage(): ReactNode {
  const searchParams = useSearchParams();
  const search = searchParams.toString();
  const { flow, status, since, until, children } = Object.fromEntries(searchParams) as Partial<Record<string, string>>;
  const flows = useApi(['flows', false], (client) => allFlows(client));
  const [query, pager] = usePages(
    ['runs', search],
    (client, cursor) =>
      client.runs.list({
        flow,
        status: status as RunStatus | undefined,
        since: since && new Date(`${since}T00:00`).toISOString(),
        until: until && new Date(`${until}T23:59:59.999`).toISOString(),
        children: children !== undefined,
        cursor,
        limit: PAGE_RUNS,
      }),
    REFRESH_MS,
  );
  const bind = (name: string): object => ({
    value: searchParams.get(name) ?? '',
    onChange: ({ target }: { target: { value: string } }) => setQuery({ [name]: target.value || undefined }),
  });
  const names = new Set([...(flows.data ?? []).map(({ name }) => name), ...(flow ? [flow] : [])]);

  const filters = (
    <>
      <select aria-label="Flow" className="flow-filter" {...bind('flow')}>
        <option value="">All flows</option>
        {[...names].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <select aria-label="Status" {...bind('status')}>
        <option value="">Any status</option>
        {STATUSES.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <label className="check muted">
        From <input type="date" max="9999-12-31" {...bind('since')} />
      </label>
      <label className="check muted">
        to <input type="date" max="9999-12-31" {...bind('until')} />
      </label>
      <Check checked={children !== undefined} onChange={(on) => setQuery({ children: on ? 'yes' : undefined })}>
        Child runs
      </Check>
    </>
  );
  const none = (
    <Empty icon={Activity} title={search ? 'No run matches' : 'Nothing has run yet'}>
      {search ? <Link to="/runs">Clear the filters</Link> : <Link to="/flows">Open a flow and run it</Link>}
    </Empty>
  );
  return (
    <Page title="Runs" actions={filters}>
      <Loaded query={query}>
        {({ id: page, items }) =>
          items.length === 0 ? none : <RunTable key={page} runs={items} addressOf={({ id }) => href`/runs/${id}`} />
        }
      </Loaded>
      {pager}
    </Page>
  );
}

/** While the pointer is over the table, its rows are brought up to date but keep their places. */
export function RunTable({
  runs,
  addressOf,
}: {
  runs: RunSummary[];
  addressOf: (run: RunSummary) => string;
}): ReactNode {
  const [held, setHeld] = useState<RunSummary[]>();
  const rows = held?.map((old) => runs.find(({ id }) => id === old.id) ?? old) ?? runs;
  return (
    <table
      className="table run-table"
      onPointerMove={() => held ?? setHeld(runs)}
      onPointerLeave={() => setHeld(undefined)}
    >
      <thead>
        <tr>
          {['Run', 'Flow', 'Status', 'Started', 'Took'].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((run) => (
          <tr key={run.id}>
            <td>
              <div className="row">
                <RunLink id={run.id} to={addressOf(run)} />
                {run.retry_of && <Badge>retry</Badge>}
                {run.retried_by && <Badge>retried</Badge>}
                {run.parent_id && <Badge>child</Badge>}
              </div>
            </td>
            <td className="clip">
              <strong>{run.flow}</strong> <span className="muted">{run.version && `v${run.version}`}</span>
            </td>
            <td className="clip">
              <Status status={run.status} />{' '}
              <code className="muted">{run.error_code ?? (run.outcome !== 'ok' && run.outcome)}</code>
            </td>
            <td className="muted">
              <Time at={run.started_at} />
            </td>
            <td className="muted">{durationOf(run)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

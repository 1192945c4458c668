import './lists.css';
import type { ReactNode } from 'react';
import type { RunSummary } from '#libs/history';
import { Link } from '../shell/router.js';
import { Badge } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { RunLink, Status } from './parts.js';
import { runsAddress } from './run-filter.js';
import { useHeld } from './use-held.js';
import { durationOf } from './words.js';

interface RunTableProps {
  runs: RunSummary[];
  addressOf: (run: RunSummary) => string;
}

export function RunTable({ runs, addressOf }: RunTableProps): ReactNode {
  const [rows, holding] = useHeld(runs, ({ id }) => id);
  return (
    <table className="table run-table" {...holding}>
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
              <Labels labels={run.labels} />
            </td>
            <td className="clip">
              <strong>{run.flow}</strong> <span className="muted">{run.version && `v${run.version}`}</span>
            </td>
            <td>
              <Standing run={run} />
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

/** Each label leads to the runs that have it. */
export function Labels({ labels }: { labels: Record<string, string> }): ReactNode {
  const texts = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  if (texts.length === 0) return null;
  return (
    <div className="labels">
      {texts.map((label) => (
        <Link key={label} className="clip" title={label} to={runsAddress({ label: [label] })}>
          {label}
        </Link>
      ))}
    </div>
  );
}

/** Shows a run's status, with whatever went wrong in it. */
export function Standing({ run }: { run: RunSummary }): ReactNode {
  const { status, error_code, error_node, outcome } = run;
  const detail = error_code ? `${error_code}${error_node ? ` at ${error_node}` : ''}` : outcome !== 'ok' && outcome;
  return (
    <div className="row standing">
      <Status status={status} />
      <Troubles run={run} />
      {detail && (
        <code className="muted clip" title={detail}>
          {detail}
        </code>
      )}
    </div>
  );
}

export function Troubles({ run }: { run: RunSummary }): ReactNode {
  return (
    <>
      {run.failed_items && run.status !== 'failed' && <Badge tone="warning">failed items</Badge>}
      {run.uncompensated && <Badge tone="danger">steps not undone</Badge>}
    </>
  );
}

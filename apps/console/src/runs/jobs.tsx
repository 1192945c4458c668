import { useState, type ReactNode } from 'react';
import type { Job } from '#libs/client';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { Dialog } from '../ui/dialog.js';
import { Badge, Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { usePages } from './paging.js';
import { Action, RunLink } from './parts.js';
import { counted, numeral } from './words.js';

export const VERBS = {
  retry: { order: 'Retry', done: 'Retried' },
  cancel: { order: 'Cancel', done: 'Cancelled' },
  delete: { order: 'Delete', done: 'Deleted' },
};
const TONES = { running: 'accent', completed: 'success', stopped: 'neutral' } as const;
const REFRESH_MS = 500;
const JOBS_SHOWN = 20;
const PAGE_RUNS = 10;

export function JobsDialog({ onClose }: { onClose: () => void }): ReactNode {
  const query = useApi(['jobs'], (client) => client.jobs.list({ limit: JOBS_SHOWN }));
  return (
    <Dialog title="The latest jobs" onClose={onClose}>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <p className="muted">No runs have been retried, cancelled or deleted in bulk in the last seven days.</p>
          ) : (
            items.map((job) => (
              <article key={job.id} className="group stack tight">
                <JobProgress job={job} />
                <p className="hint">
                  Started by {job.by} <Time at={job.started_at} />, for <code>{job.filter}</code>
                </p>
              </article>
            ))
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Follows a job to its end. */
export function JobProgress({ job: first }: { job: Job }): ReactNode {
  const { client } = useSession();
  const [job, setJob] = useState(first);
  const isRunning = job.status === 'running';
  const { data } = useApi(['job', job.id], async (client) => (isRunning ? client.jobs.get(job.id) : job), {
    everyMs: isRunning ? REFRESH_MS : undefined,
  });
  if (data && data !== job) setJob(data);
  const [stop, busy] = useAction(() => client.jobs.stop(job.id));
  const { action, status, total, done, passed_over } = job;
  return (
    <div className="stack tight">
      <div className="row job-line">
        <Badge tone={TONES[status]}>{status}</Badge>
        <span className="grow" role="status">
          {VERBS[action].done} {numeral(done)} of {counted(total, 'run')}
          {passed_over > 0 && `, and passed over ${numeral(passed_over)}`}.
        </span>
        {isRunning && (
          <Action busy={busy} title="Stop after the present batch" onClick={() => stop()}>
            Stop
          </Action>
        )}
      </div>
      <progress aria-label="Progress" max={total} value={done + passed_over} />
      {passed_over > 0 && <PassedOver job={job} />}
    </div>
  );
}

function PassedOver({ job }: { job: Job }): ReactNode {
  const [query, pager] = usePages(
    ['passed over', job.id],
    (client, cursor) => client.jobs.passedOver(job.id, { cursor, limit: PAGE_RUNS }),
    job.status === 'running' ? REFRESH_MS : undefined,
  );
  return (
    <details>
      <summary>Why runs were passed over</summary>
      <div className="stack tight">
        {query.data?.items.map(({ id, message }) => (
          <div key={id}>
            <RunLink id={id} />
            <p className="hint">{message}</p>
          </div>
        ))}
        {pager}
      </div>
    </details>
  );
}

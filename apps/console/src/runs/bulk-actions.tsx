import { Ban, ListChecks, RotateCcw, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { ApiError, type Job } from '#libs/client';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Badge, Loaded, Notice } from '../ui/states.js';
import { JobProgress, JobsDialog, VERBS } from './jobs.js';
import { Action, Check, useRoleProblem } from './parts.js';
import { conditionsOf, type RunFilter } from './run-filter.js';
import { counted } from './words.js';

interface Order {
  action: Job['action'];
  filter: RunFilter;
}

const ICONS = { retry: RotateCcw, cancel: Ban, delete: Trash2 };
const EFFECTS = {
  retry: 'Each retry reuses the steps that succeeded, and a run that already has a retry is passed over.',
  cancel: 'Only unfinished runs are taken. Their steps in flight are aborted, and their compensations run.',
  delete:
    'A run that has not ended is passed over. Any other is erased with its children and its whole chain of retries, matching or not. This cannot be undone.',
};

/** Offers to retry, cancel or delete all the runs that pass a filter. */
export function BulkActions({ filter }: { filter: RunFilter }): ReactNode {
  const problems = { run: useRoleProblem('run'), admin: useRoleProblem('admin') };
  const [dialog, setDialog] = useState<Order | 'jobs'>();
  const close = (): void => setDialog(undefined);
  return (
    <div className="row bulk-actions">
      {(['retry', 'cancel', 'delete'] as const).map((action) => {
        const problem = problems[action === 'delete' ? 'admin' : 'run'];
        const name = `${VERBS[action].order} all…`;
        return (
          <Button
            key={action}
            icon={ICONS[action]}
            aria-label={name}
            disabled={problem !== undefined}
            title={problem ?? `${VERBS[action].order} all the runs that match`}
            onClick={() => setDialog({ action, filter })}
          >
            <span>{name}</span>
          </Button>
        );
      })}
      <Button variant="quiet" icon={ListChecks} aria-label="Jobs" onClick={() => setDialog('jobs')}>
        <span>Jobs</span>
      </Button>
      {dialog === 'jobs' ? <JobsDialog onClose={close} /> : dialog && <BulkDialog {...dialog} onClose={close} />}
    </div>
  );
}

/** The count is taken once. The job leaves out runs that start later, and is refused if others have come to match. */
function BulkDialog({ action, filter: { children, ...filter }, onClose }: Order & { onClose: () => void }): ReactNode {
  const { client } = useSession();
  const preview = useApi(['preview', action, filter], (client) => client.jobs.preview({ action, ...filter }));
  const [isChosen, setChosen] = useState(false);
  const [conflict, setConflict] = useState<string>();
  const [job, setJob] = useState<Job>();
  const { total = 0, until, selection } = preview.data ?? {};
  const [start, busy] = useAction(async () => {
    // Runs that are on the move may end at any moment, and that must not keep the rest from being cancelled.
    const mayDwindle = action === 'cancel' && !filter.open_node && !['waiting', 'paused'].includes(filter.status ?? '');
    const fields = { ...filter, until: until!, at_most: total, selection: mayDwindle ? undefined : selection };
    const option = isChosen && (action === 'retry' ? { version: 'latest' as const } : { force: true });
    try {
      setJob(await client.jobs[action]({ ...fields, ...option }));
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== 'conflict') throw error;
      await preview.refetch();
      setConflict(error.message);
    }
  });
  const verb = VERBS[action].order;
  if (job) {
    return (
      <Dialog title={`${verb} ${counted(job.total, 'run')}`} onClose={onClose}>
        <JobProgress job={job} />
        <p className="hint">Closing this stops nothing. You can find the job again under Jobs.</p>
      </Dialog>
    );
  }
  const actions = (
    <>
      <Button onClick={onClose}>Leave them</Button>
      {total > 0 && (
        <Action key={selection} variant={action === 'retry' ? 'primary' : 'danger'} busy={busy} onClick={() => start()}>
          {verb} {counted(total, 'run')}
        </Action>
      )}
    </>
  );
  const conditions = conditionsOf(filter);
  return (
    <Dialog title={`${verb} all that match`} actions={actions} onClose={onClose}>
      <div className="row wrap conditions">
        {conditions.length === 0 && <Badge tone="warning">No filter: runs of every flow</Badge>}
        {conditions.map(({ words }) => (
          <Badge key={words} tone="accent">
            <span className="clip">{words}</span>
          </Badge>
        ))}
      </div>
      {conflict && <Notice tone="warning">{conflict} Here is the new count.</Notice>}
      <Loaded query={preview}>
        {() => (
          <p role="status">
            <strong>{total === 0 ? `There is no run to ${action}.` : `${counted(total, 'run')} to ${action}.`}</strong>
          </p>
        )}
      </Loaded>
      <p className="muted">
        {action === 'retry' && !filter.status && !filter.failed_items && 'Only runs that failed or halted are taken. '}
        {EFFECTS[action]} {children && 'Child runs are not counted, and are dealt with only through their parents.'}
      </p>
      {action !== 'cancel' && (
        <Check checked={isChosen} onChange={setChosen}>
          {action === 'retry' ? 'Use the latest version of each flow' : 'Also delete runs that run.previous reads'}
        </Check>
      )}
    </Dialog>
  );
}

import { Ban, CircleDot, GitCompareArrows, Pause, Play, RotateCcw, StepForward } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useAction } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { BreakpointsDialog } from './breakpoints.js';
import { Action, Status, useRoleProblem } from './parts.js';
import { RetryDialog } from './retry-dialog.js';
import { RunTroubles } from './retry-chain.js';
import { useInspection } from './use-run.js';

export function RunToolbar(): ReactNode {
  const { client } = useSession();
  const { run, goTo } = useInspection();
  const roleProblem = useRoleProblem('run');
  const [dialog, setDialog] = useState<'cancel' | 'retry' | 'breakpoints'>();
  const close = (): void => setDialog(undefined);
  const [steer, busy] = useAction(async (how: 'pause' | 'resume' | 'stepOnce' | 'cancel') => {
    close();
    await client.runs[how](run.id);
    goTo(undefined);
  });
  const steering =
    run.status === 'paused' ? (
      <>
        <Action icon={CircleDot} title="Choose the nodes to pause before" onClick={() => setDialog('breakpoints')}>
          Breakpoints
        </Action>
        <Action icon={StepForward} title="Start one execution, then pause" onClick={() => busy || steer('stepOnce')}>
          Step
        </Action>
        <Action variant="primary" icon={Play} onClick={() => busy || steer('resume')}>
          {run.paused_before ? 'Continue' : 'Resume'}
        </Action>
      </>
    ) : (
      run.status !== 'queued' && (
        <Action icon={Pause} disabled={busy} onClick={() => steer('pause')}>
          Pause
        </Action>
      )
    );
  return (
    <header className="toolbar run-toolbar">
      <Link to={href`/runs?flow=${run.flow}`}>Runs</Link>
      <span className="muted">/</span>
      <h1 className="clip">{run.flow}</h1>
      <span className="row" role="status" aria-label="Status">
        <Status status={run.status} />
        <RunTroubles />
        {run.stopping && <span className="clip">stopping</span>}
        {run.paused_before && <span className="clip">before {run.paused_before}</span>}
      </span>
      <code className="muted clip grow">{run.id}</code>
      {roleProblem && <span className="hint">Your key can only read.</span>}
      <Link className="button" to={href`/runs/${run.id}/compare`}>
        <GitCompareArrows size={15} />
        Compare
      </Link>
      {run.ended_at ? (
        <Action variant={run.error ? 'primary' : 'plain'} icon={RotateCcw} onClick={() => setDialog('retry')}>
          Retry
        </Action>
      ) : (
        !run.stopping && (
          <>
            <Action variant="danger" icon={Ban} onClick={() => setDialog('cancel')}>
              Cancel
            </Action>
            {steering}
          </>
        )
      )}
      {dialog === 'retry' && <RetryDialog onClose={close} />}
      {dialog === 'breakpoints' && <BreakpointsDialog onClose={close} />}
      {dialog === 'cancel' && (
        <Dialog
          title="Cancel this run?"
          onClose={close}
          onSubmit={() => steer('cancel')}
          actions={
            <Button type="submit" variant="danger">
              Cancel the run
            </Button>
          }
        >
          <p>Its steps in flight are aborted, its child runs are cancelled, and its compensations run.</p>
        </Dialog>
      )}
    </header>
  );
}

import { useMemo, useState, type ReactNode } from 'react';
import { ApiError, type Flow } from '#libs/client';
import { useSession } from '../../shell/session.js';
import { useAction } from '../../shell/queries.js';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Notice } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { toast } from '../../ui/toasts.js';
import type { Problem } from '../checking.js';
import { useEditing } from '../editing.js';
import { ProblemList } from '../status-bar.js';
import { mergeFlows, type Merge } from '../text/merge-flows.js';
import { sourceOf, type WorkingCopy } from '../use-working-copy.js';
import { Differences } from './differences.js';

interface CommitDialogProps {
  copy: WorkingCopy;
  /** This is a newer version that someone else has committed, if the editor knows of one. */
  newer: Flow | undefined;
  /** When this is given, the flow is run after the commit. */
  onRun: (() => void) | undefined;
  onProblem: (problem: Problem) => void;
  onClose: () => void;
}

const CLASHES_NAMED = 10;

export function CommitDialog({ copy, newer, onRun, onProblem, onClose }: CommitDialogProps): ReactNode {
  const { client } = useSession();
  const { problems: found } = useEditing();
  const { name, text, base } = copy;
  const [newest, setNewest] = useState(newer);
  const [refusal, setRefusal] = useState<Problem[]>();
  const problems = refusal ?? found;
  // The server also finds a flow by its file's name, so the server decides whether a subflow is unknown.
  const hasErrors = problems.some(({ severity, code }) => severity === 'error' && (refusal || code !== 'unknown_flow'));

  const [commit, busy] = useAction(async () => {
    try {
      const { version } = await client.flows.commit(name, text, base?.version ?? 0);
      copy.history.committed(base, await client.flows.get(name, version));
      toast(`Committed v${version}`);
      (onRun ?? onClose)();
    } catch (error) {
      if (error instanceof ApiError && error.status === 412) setNewest(await client.flows.get(name));
      else if (error instanceof ApiError && error.problem.diagnostics?.length) setRefusal(error.problem.diagnostics);
      else throw error;
    }
  });

  if (newest && newest.version > (base?.version ?? 0))
    return <Conflict copy={copy} newest={newest} onClose={onClose} />;
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      {onRun && base && <Button onClick={onRun}>Run v{base.version} without the changes</Button>}
      <Button type="submit" variant="primary" busy={busy} disabled={hasErrors}>
        Commit v{(base?.version ?? 0) + 1}
        {onRun && ' and run'}
      </Button>
    </>
  );
  function pick(problem: Problem): void {
    onClose();
    onProblem(problem);
  }
  return (
    <Dialog wide title={`Commit ${name}`} actions={actions} onSubmit={commit} onClose={onClose}>
      {hasErrors && <Notice tone="danger">A flow with errors cannot be committed. Pick one to go to it.</Notice>}
      {problems.length > 0 && <ProblemList problems={problems} onPick={pick} />}
      <Differences
        title={base ? `Changes since v${base.version}` : 'The first version'}
        before={sourceOf(base)}
        after={text}
      />
    </Dialog>
  );
}

/** Nothing here commits. Each choice only changes the working copy, whose differences are then shown once more. */
function Conflict({ copy, newest, onClose }: { copy: WorkingCopy; newest: Flow; onClose: () => void }): ReactNode {
  const { text, base, history } = copy;
  const [before, theirs] = [sourceOf(base), sourceOf(newest)];
  const merged = useMemo(() => mergeFlows(before, text, theirs), [before, text, theirs]);
  function takeTheirs(): void {
    history.rebase(newest, theirs);
    onClose();
  }
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="danger" onClick={takeTheirs}>
        Discard mine
      </Button>
      <Button variant="danger" onClick={() => history.rebase(newest, text)}>
        Replace theirs with mine
      </Button>
      <Button variant="primary" disabled={!merged} onClick={() => history.rebase(newest, merged!.text)}>
        {merged?.clashes.length ? 'Merge, and keep mine there' : 'Merge both'}
      </Button>
    </>
  );
  return (
    <Dialog wide title="There is a newer version" actions={actions} onClose={onClose}>
      <Notice tone="warning">
        <p>
          {newest.committed_by} committed v{newest.version} <Time at={newest.committed_at} />, so yours was not
          committed. {verdictOn(merged)}
        </p>
      </Notice>
      <div className="side-by-side">
        <Differences title="Their changes" before={before} after={theirs} />
        <Differences title="Your changes" before={before} after={text} />
      </div>
    </Dialog>
  );
}

function verdictOn(merged: Merge | undefined): string {
  if (!merged) return 'Your YAML cannot be read, so it cannot be merged yet.';
  if (merged.clashes.length === 0) return 'You changed different things, so both can be kept.';
  return `You both changed ${merged.clashes.slice(0, CLASHES_NAMED).join(', ')}${merged.clashes.length > CLASHES_NAMED ? ' and more' : ''}.`;
}

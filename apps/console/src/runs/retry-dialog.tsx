import { useState, type ReactNode } from 'react';
import { href, navigate } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { uniqueId } from '../unique-id.js';
import { BreakpointChoices } from './breakpoints.js';
import { Check } from './parts.js';
import { useInspection } from './use-run.js';

/** `from` is the key of the execution to redo from. */
export function RetryDialog({ from, onClose }: { from?: string; onClose: () => void }): ReactNode {
  const { client } = useSession();
  const { run, source } = useInspection();
  const newest = useApi(
    ['newest version', run.id],
    async () => run.version && (await client.flows.get(run.flow)).version,
  ).data;
  const [afresh, setAfresh] = useState(false);
  const [onNewest, setOnNewest] = useState(false);
  const [breakpoints, setBreakpoints] = useState<string[]>([]);
  const [keep, setKeep] = useState(false);
  // The dialog names its run, so that a second click after a lost reply finds the first retry.
  const [id] = useState(uniqueId);
  const [retry, busy] = useAction(async () => {
    const version = onNewest ? newest! : undefined;
    await client.runs.retry(run.id, {
      id,
      from: afresh ? source.plan.entry : from,
      keep: keep ? run.waits_again : undefined,
      version,
      breakpoints,
    });
    navigate(href`/runs/${id}`);
  });
  const start = (
    <Button type="submit" variant="primary" busy={busy}>
      Start the retry
    </Button>
  );
  const reused = from ? `What succeeded before ${from} is reused` : 'What succeeded is reused';
  return (
    <Dialog title={from ? `Retry from ${from}` : 'Retry this run'} onClose={onClose} onSubmit={retry} actions={start}>
      <p>
        A new run starts on the same inputs. {afresh ? 'Every step runs again.' : `${reused}, and the rest runs again.`}
      </p>
      {run.retried_by && <p>This run has been retried already, so the new run goes on from the newest retry.</p>}
      {!from && (
        <Check checked={afresh} onChange={setAfresh}>
          Reuse nothing
        </Check>
      )}
      {run.waits_again.length > 0 && (
        <Check checked={keep} onChange={setKeep}>
          Reuse the earlier answers to {run.waits_again.join(', ')}
        </Check>
      )}
      {newest && newest !== run.version && (
        <Check checked={onNewest} onChange={setOnNewest}>
          Use the latest version, v{newest}, instead of {run.retried_by ? "the newest retry's" : `v${run.version}`}
        </Check>
      )}
      <BreakpointChoices chosen={breakpoints} onChange={setBreakpoints} />
    </Dialog>
  );
}

import { useState, type ReactNode } from 'react';
import { useAction } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import type { Draft } from './drafts.js';
import type { WorkingCopy } from './use-working-copy.js';

/** Offers the newest draft that another tab has left. It waits until this tab has no changes that opening it would replace. */
export function OtherDrafts({ copy: { name, drafts, isChanged, history } }: { copy: WorkingCopy }): ReactNode {
  const { client } = useSession();
  const [, setForgotten] = useState<Draft>();
  function forget(draft: Draft): void {
    drafts.forget(draft);
    setForgotten(draft);
  }
  const [open, busy] = useAction(async (draft: Draft) => {
    history.rebase(draft.base === 0 ? undefined : await client.flows.get(name, draft.base), draft.text);
    forget(draft);
  });
  const [draft] = isChanged ? [] : drafts.others();
  return (
    draft && (
      <Notice tone="neutral">
        <span className="grow">
          Another tab has uncommitted changes to this flow
          {draft.saved_at && (
            <>
              , made <Time at={draft.saved_at} />
            </>
          )}
          .
        </span>
        <Button busy={busy} onClick={() => open(draft)}>
          Open them here
        </Button>
        <Button onClick={() => forget(draft)}>Discard them</Button>
      </Notice>
    )
  );
}

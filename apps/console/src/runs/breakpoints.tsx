import { useState, type ReactNode } from 'react';
import { useAction } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Check } from './parts.js';
import { useInspection } from './use-run.js';

/** Offers the nodes that a run can pause before. */
export function BreakpointChoices({
  chosen,
  onChange,
}: {
  chosen: string[];
  onChange: (ids: string[]) => void;
}): ReactNode {
  const { source } = useInspection();
  return (
    <fieldset className="group row wrap checks">
      <legend>Pause before</legend>
      {source.plan.nodes
        .filter(({ added_for }) => !added_for)
        .map(({ id }) => (
          <Check
            key={id}
            checked={chosen.includes(id)}
            onChange={(on) => onChange(on ? [...chosen, id] : chosen.filter((other) => other !== id))}
          >
            {id}
          </Check>
        ))}
    </fieldset>
  );
}

export function BreakpointsDialog({ onClose }: { onClose: () => void }): ReactNode {
  const { client } = useSession();
  const { run } = useInspection();
  const [chosen, setChosen] = useState(run.breakpoints);
  const [save, busy] = useAction(async (breakpoints: string[]) => {
    await client.runs.setBreakpoints(run.id, breakpoints);
    onClose();
  });
  const actions = (
    <>
      <Button disabled={busy || run.breakpoints.length === 0} onClick={() => save([])}>
        Clear all
      </Button>
      <Button type="submit" variant="primary" busy={busy}>
        Save
      </Button>
    </>
  );
  return (
    <Dialog title="Breakpoints" onClose={onClose} onSubmit={() => save(chosen)} actions={actions}>
      <BreakpointChoices chosen={chosen} onChange={setChosen} />
    </Dialog>
  );
}

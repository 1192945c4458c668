import { useState, type ReactNode } from 'react';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useAction } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { JsonView } from '../ui/json-view.js';
import { Loaded, Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { WaitingForms } from './answers.js';
import { usePages } from './paging.js';
import { ErrorNotice, Facts, RunLink, Section, Status } from './parts.js';
import { RetryChain } from './retry-chain.js';
import { Labels } from './run-table.js';
import { useInspection } from './use-run.js';
import { durationOf, numeral } from './words.js';

const SHOWN_AT_ONCE = 10;
const REFRESH_MS = 1500;

/** Shows the run as a whole. Its waiting list is always the latest, since only that can be answered. */
export function RunPanel(): ReactNode {
  const { run, source, moment } = useInspection();
  const [shown, setShown] = useState(SHOWN_AT_ONCE);
  const { usage } = moment.run;
  const soFar = moment.run.revision < run.revision ? ' by this moment' : '';
  return (
    <aside className="side-panel" aria-label="Run">
      <header>
        <h2 className="grow">Run</h2>
        <span className="hint">Pick a node to look inside it</span>
      </header>
      <div className="side-panel-body stack">
        <RunNotices />
        {run.waiting.length > 0 && (
          <Section title="Waiting now">
            <WaitingForms runId={run.id} entries={run.waiting.slice(0, shown)} />
            {run.waiting.length > shown && (
              <Button onClick={() => setShown(shown + SHOWN_AT_ONCE)}>
                {numeral(run.waiting.length - shown)} more…
              </Button>
            )}
          </Section>
        )}
        <Facts
          facts={{
            Flow: run.version ? <Link to={href`/flows/${run.flow}`}>{`${run.flow} v${run.version}`}</Link> : run.flow,
            Outcome: run.outcome,
            Started: <Time at={run.started_at} />,
            Took: durationOf(run),
            Executions: `${numeral(usage.node_executions)}${soFar}`,
            Credits: `${usage.credits}${soFar}`,
            Labels: Object.keys(run.labels).length > 0 && <Labels labels={run.labels} />,
            Parent: run.parent && (
              <RunLink id={run.parent.id} to={href`/runs/${run.parent.id}?step=${run.parent.key}`} />
            ),
          }}
        />
        <RetryChain />
        {run.outputs && (
          <Section title="Outputs">
            <JsonView value={run.outputs} place={{ id: run.id, path: '/outputs' }} />
          </Section>
        )}
        <Section title="Inputs">
          <JsonView value={source.inputs} place={{ id: run.id, path: '/inputs' }} depth={1} />
        </Section>
        {source.plan.nodes.some(({ type }) => type === 'subflow') && <Children />}
      </div>
    </aside>
  );
}

function RunNotices(): ReactNode {
  const { client } = useSession();
  const { run, goTo, select } = useInspection();
  const { error, halted_reason, halted_at, uncompensated, waits_again } = run;
  const [show, busy] = useAction(async (key: string) => {
    const { node, ended_revision, started_revision } = await client.runs.step(run.id, key);
    select(node);
    goTo(ended_revision ?? started_revision);
  });
  return (
    <>
      {error && (
        <ErrorNotice error={error}>
          {error.key && (
            <Button busy={busy} onClick={() => show(error.key!)}>
              <span className="clip">Go to where {error.key} failed</span>
            </Button>
          )}
        </ErrorNotice>
      )}
      {halted_reason && (
        <Notice tone="warning">
          Halted by {halted_reason}
          {halted_at && ` at ${halted_at}`}.
        </Notice>
      )}
      {waits_again.length > 0 && !run.ended_at && (
        <Notice tone="warning">
          <p className="long-text">
            This retry waits for these again, because a later step was undone: {waits_again.join(', ')}.
          </p>
        </Notice>
      )}
      {uncompensated.length > 0 && (
        <Notice tone="danger">
          <p className="long-text">Not undone, and may still be in effect: {uncompensated.join(', ')}.</p>
        </Notice>
      )}
    </>
  );
}

function Children(): ReactNode {
  const { run } = useInspection();
  const [query, pager] = usePages(
    ['children', run.id],
    (client, cursor) => client.runs.list({ parent: run.id, cursor, limit: SHOWN_AT_ONCE }),
    run.ended_at ? undefined : REFRESH_MS,
  );
  return (
    <Section title="Child runs">
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <p className="hint">None has started.</p>
          ) : (
            items.map(({ id, flow, status }) => (
              <div key={id} className="row">
                <Status status={status} />
                <span className="child-flow clip">{flow}</span>
                <RunLink id={id} />
              </div>
            ))
          )
        }
      </Loaded>
      {pager}
    </Section>
  );
}

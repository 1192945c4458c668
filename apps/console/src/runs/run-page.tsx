import './run-page.css';
import { useMemo, useState, type ReactNode } from 'react';
import type { RunSource, Search } from '#libs/client';
import { addedNodesOf } from '#libs/flow';
import type { Moment } from '#libs/history';
import { outlineOfRun } from '../canvas/flow-canvas.js';
import { setQuery, useSearchParams, useTitle, type PageProps } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { ErrorState, Loading, Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { Debugger } from './debugger.js';
import { NodePanel } from './node-panel.js';
import { RunGraph } from './run-graph.js';
import { RunPanel } from './run-panel.js';
import { RunToolbar } from './run-toolbar.js';
import { StepReports } from './step-reports.js';
import {
  InspectionContext,
  useLatestMoment,
  useRevisionInAddress,
  useStepInAddress,
  useCoalescedQuery,
  type Inspection,
} from './use-run.js';

export default function RunPage({ params }: PageProps): ReactNode {
  const id = params.id!;
  const [at, goTo] = useRevisionInAddress();
  const source = useApi(['source', id], (client) => client.runs.source(id));
  const reports = useMemo(() => new StepReports(), [id]);
  const [latest, feed] = useLatestMoment(id, reports);
  const step = useStepInAddress(id);
  const past = useCoalescedQuery(at, async (client, revision) => (revision ? client.runs.moment(id, revision) : null));
  useTitle(latest.data ? `${latest.data.run.flow} · ${latest.data.run.status}` : 'Run');

  // An address that names a moment opens at it, without first showing the latest.
  const [awaitsPast, setAwaitsPast] = useState(at !== undefined);
  if (awaitsPast && !past.isFetching) setAwaitsPast(false);

  const failed = [source, latest, feed, past, step].filter(({ isLoadingError }) => isLoadingError);
  const error = failed[0]?.error;
  const retry = (): void => failed.forEach(({ refetch }) => void refetch());
  if (!source.data || !latest.data || awaitsPast)
    return error ? <ErrorState error={error} retry={retry} /> : <Loading />;
  const moment = (at && past.data) || latest.data;
  return (
    <Inspector source={source.data} latest={latest.data} moment={moment} at={at} goTo={goTo} reports={reports}>
      {error && (
        <Notice tone="danger">
          <span className="grow">This may be out of date. {error.message}</span>
          <Button onClick={retry}>Try again</Button>
        </Notice>
      )}
    </Inspector>
  );
}

interface InspectorProps extends Pick<Inspection, 'moment' | 'goTo' | 'reports'> {
  source: RunSource;
  latest: Moment;
  at: number | undefined;
  children: ReactNode;
}

function Inspector({ source, latest: { run }, moment, at: asked, goTo, reports, children }: InspectorProps): ReactNode {
  const { client } = useSession();
  const outline = useMemo(() => outlineOfRun(source), [source]);
  const added = useMemo(() => addedNodesOf(source.plan.nodes), [source]);
  const named = useSearchParams().get('node');
  const node = outline.nodes.find(({ id }) => id === named);
  const at = Math.min(asked ?? Infinity, run.revision);
  const [find, finding] = useAction(async (search: Search, what: string) => {
    const { revision } = await client.runs.search(run.id, { from: at, ...search });
    if (revision === null) toast(`There is no ${what}.`, 'neutral');
    else goTo(revision);
  });
  const inspection: Inspection = {
    ...{ run, source, outline, added, moment, at, reports, find, finding },
    selected: node?.id,
    select: (id) => setQuery({ node: id }),
    goTo: (revision) => goTo(revision === undefined || revision >= run.revision ? undefined : Math.max(1, revision)),
  };
  return (
    <InspectionContext value={inspection}>
      <div className="workspace run-page">
        <RunToolbar />
        <div className="run-body">
          <div className="run-main">
            {children}
            <RunGraph />
            <Debugger />
          </div>
          {node ? <NodePanel key={node.id} node={node} /> : <RunPanel />}
        </div>
      </div>
    </InspectionContext>
  );
}

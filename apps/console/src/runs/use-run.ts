import { createContext, use, useEffect, useId, useState, useSyncExternalStore } from 'react';
import type { EddyClient, RunSource, Search } from '#libs/client';
import type { RunView } from '#libs/engine';
import type { AddedNodes, Outline } from '#libs/flow';
import type { Moment } from '#libs/history';
import { setQuery, useSearchParams } from '../shell/router.js';
import { useApi, type Query } from '../shell/queries.js';
import type { StepReports } from './step-reports.js';

/** All parts of a run's page share this state. */
export interface Inspection {
  /** This is the run's latest state, whichever moment is shown. */
  run: RunView;
  source: RunSource;
  outline: Outline;
  added: AddedNodes;
  /** This moment is shown. It lags behind `at` while the new moment loads. */
  moment: Moment;
  at: number;
  reports: StepReports;
  selected: string | undefined;
  select: (node: string | undefined) => void;
  /** Goes to a revision. Undefined follows the latest event. */
  goTo: (revision: number | undefined) => void;
  /** Searches from the current moment, and goes to the match. `what` names the target in the message for no match. */
  find: (search: Search, what: string) => void;
  finding: boolean;
}

export const InspectionContext = createContext<Inspection>(undefined!);

export function useInspection(): Inspection {
  return use(InspectionContext);
}

/** A forward search from the latest event starts again at the first. */
export function findNext({ find, at, run }: Inspection, search: Search, what: string, backwards = false): void {
  if (at === run.revision && !backwards) find({ ...search, from: 0 }, `${what} in this run`);
  else find({ ...search, backwards }, `${backwards ? 'earlier' : 'later'} ${what}`);
}

/** Browsers limit how often a page may rewrite its address, and a held key or a drag would exceed that limit. */
const ADDRESS_DELAY_MS = 200;

export function useRevisionInAddress(): [at: number | undefined, goTo: Inspection['goTo']] {
  const written = Number(useSearchParams().get('at'));
  const [pending, setPending] = useState<{ at: number | undefined }>();
  useEffect(() => {
    if (!pending) return;
    const timer = setTimeout(() => {
      setQuery(pending);
      setPending((current) => (current === pending ? undefined : current));
    }, ADDRESS_DELAY_MS);
    return () => clearTimeout(timer);
  }, [pending]);
  const at = pending ? pending.at : Number.isSafeInteger(written) && written > 0 ? written : undefined;
  return [at, (revision) => setPending({ at: revision })];
}

/** Turns the `step` of an address into the moment and the node of that execution. */
export function useStepInAddress(id: string): Query<null> {
  const key = useSearchParams().get('step');
  return useApi(['step in address', id, key], async (client, signal) => {
    if (key === null) return null;
    const { node, started_revision, ended_revision } = await client.runs.step(id, key);
    if (!signal.aborted) setQuery({ step: undefined, at: ended_revision ?? started_revision, node });
    return null;
  });
}

/**
 * Keeps one request in flight, and then loads the newest `wanted`, so that a fast-changing value still gets answers.
 */
export function useCoalescedQuery<Wanted, Data>(
  wanted: Wanted,
  load: (client: EddyClient, wanted: Wanted) => Promise<Data>,
): Query<Data> {
  const text = JSON.stringify(wanted);
  const [asked, setAsked] = useState({ text, wanted });
  const query = useApi([useId(), asked.text], (client) => load(client, asked.wanted));
  if (!query.isFetching && asked.text !== text) setAsked({ text, wanted });
  return query;
}

/** Gives the run's latest moment, which follows the live feed until the run has ended, and that feed. */
export function useLatestMoment(id: string, reports: StepReports): [latest: Query<Moment>, feed: Query<null>] {
  const [revision, setRevision] = useState<number>();
  const latest = useApi(['latest', id], (client) => client.runs.moment(id, revision));
  const { data, isFetching, isError, refetch } = latest;
  const isBehind = data !== undefined && data.run.revision < (revision ?? 0);
  useEffect(() => {
    if (isBehind && !isFetching && !isError) void refetch({ cancelRefetch: false });
  }, [isBehind, isFetching, isError, data]);

  // A browser has only six connections to a server, so a hidden tab closes its live feed.
  const isVisible = useSyncExternalStore(onVisibility, () => !document.hidden);
  const follows = isVisible && data?.run.ended_at === null;
  const feed = useApi(
    ['feed', id, follows],
    async (client, signal) => {
      if (!follows) return null;
      for await (const { event, data } of client.runs.live(id, { events: false, signal })) {
        if (event === 'step_progress') reports.add(data);
        else setRevision(data.revision);
      }
      return null;
    },
    { isFeed: true },
  );
  return [latest, feed];
}

function onVisibility(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

import { createContext, use, useEffect, useState, useSyncExternalStore } from 'react';
import type { EddyClient, RunSource, Search } from '#libs/client';
import type { RunView } from '#libs/engine';
import type { Outline } from '#libs/flow';
import type { Moment } from '#libs/history';
import { setQuery, useAddress } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useQuery, type Query } from '../shell/use-query.js';

/** What every part of a run's page shares. */
export interface Inspection {
  /** The run as it stands now. */
  run: RunView;
  source: RunSource;
  outline: Outline;
  /** What is on show, which trails `at` while it loads. */
  moment: Moment;
  at: number;
  selected: string | undefined;
  select: (node: string | undefined) => void;
  /** Undefined follows the latest event. */
  goTo: (revision: number | undefined) => void;
  /** Searches from the moment on show, and goes to what it finds. `what` names that, in case there is none. */
  find: (search: Search, what: string) => void;
  finding: boolean;
}

export const InspectionContext = createContext<Inspection>(undefined!);

export function useInspection(): Inspection {
  return use(InspectionContext);
}

/** Nothing follows the latest event, so from there a search forwards starts over. */
export function findNext({ find, at, run }: Inspection, search: Search, what: string, backwards = false): void {
  if (at === run.revision && !backwards) find({ ...search, from: 0 }, `${what} in this run`);
  else find({ ...search, backwards }, `${backwards ? 'earlier' : 'later'} ${what}`);
}

/** Browsers limit how often a page may rewrite its address, and a held key or a drag goes past that. */
const ADDRESS_DELAY_MS = 200;

/** The revision in the address. */
export function useRevisionInAddress(): [at: number | undefined, goTo: Inspection['goTo']] {
  const written = Number(useAddress().searchParams.get('at'));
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

/** One call at a time, and then one for the newest `wanted`, so that a value that changes fast still gets answers. */
export function useCoalescedQuery<Wanted, Data>(
  wanted: Wanted,
  load: (client: EddyClient, wanted: Wanted) => Promise<Data>,
): Query<Data> {
  const text = JSON.stringify(wanted);
  const [asked, setAsked] = useState({ text, wanted });
  const query = useQuery((client) => load(client, asked.wanted), [asked]);
  if (!query.loading && asked.text !== text) setAsked({ text, wanted });
  return query;
}

/** The run's latest moment, which follows the live feed until the run has ended. */
export function useLatestMoment(id: string): Query<Moment> {
  const { client } = useSession();
  const [revision, setRevision] = useState<number>();
  const latest = useCoalescedQuery(revision, (_, at) => client.runs.moment(id, at));
  // A browser has only six connections to a server, so a tab that is hidden gives its own back.
  const isVisible = useSyncExternalStore(onVisibility, () => !document.hidden);
  const follows = isVisible && latest.data?.run.ended_at === null;
  const feed = useQuery(
    async (_, signal) => {
      if (!follows) return;
      for await (const { data } of client.runs.live(id, { events: false, signal })) setRevision(data.revision);
    },
    [follows],
  );
  if (!feed.error || feed.loading) return latest;
  return { ...latest, error: feed.error, reload: () => (feed.reload(), latest.reload()) };
}

function onVisibility(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useMutation,
  useQuery,
  type QueryKey,
  type UseQueryResult,
} from '@tanstack/react-query';
import { ApiError, type EddyClient } from '#libs/client';
import { toast } from '../ui/toasts.js';
import { session, signOut, useSession } from './session.js';

export type Query<Data> = UseQueryResult<Data>;

interface ApiOptions {
  everyMs?: number;
  /** A feed is a call that lasts. Its past failures say nothing of whether the page is up to date. */
  isFeed?: boolean;
}

const RETRY_MS = 2000;
/** With these statuses the server is away or starting. 0 means that it could not be reached. */
const AWAY = [0, 502, 503, 504];

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: signOutIfRefused }),
  mutationCache: new MutationCache({ onError: signOutIfRefused }),
  defaultOptions: {
    queries: {
      // The server may be on this machine, so the browser's idea of being offline does not count.
      networkMode: 'always',
      retry: (_, error) => error instanceof ApiError && AWAY.includes(error.status),
      retryDelay: RETRY_MS,
      refetchOnWindowFocus: false,
      // A page always opens on fresh data, and a run's values are too large to compare or to keep.
      gcTime: 0,
      structuralSharing: false,
    },
    mutations: { networkMode: 'always' },
  },
});

session.subscribe(() => queryClient.clear());

/** Calls the API whenever `key` changes, and for as long as it takes. The last data stays while the next is on its way. */
export function useApi<Data>(
  key: QueryKey,
  load: (client: EddyClient, signal: AbortSignal) => Promise<Data>,
  { everyMs, isFeed }: ApiOptions = {},
): Query<Data> {
  const { client } = useSession();
  return useQuery({
    queryKey: key,
    queryFn: ({ signal }) => load(client, signal),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.error && state.data !== undefined ? RETRY_MS : (everyMs ?? false)),
    refetchOnWindowFocus: everyMs !== undefined,
    meta: { isFeed },
  });
}

/** Runs a button's action, tells whether it is busy, and shows a failure as a toast. */
export function useAction<Args extends unknown[]>(
  act: (...args: Args) => Promise<unknown>,
): [run: (...args: Args) => void, busy: boolean] {
  const { mutate, isPending } = useMutation({
    mutationFn: (call: () => Promise<unknown>) => call(),
    onError: (error) => toast(error.message, 'danger'),
  });
  return [(...args) => mutate(() => act(...args)), isPending];
}

export function isKeyRefused(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

function signOutIfRefused(error: Error): void {
  if (!isKeyRefused(error) || !session.get()) return;
  signOut();
  toast('The server no longer accepts this key. It may have been revoked.', 'danger');
}

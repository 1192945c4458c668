import { useCallback, useEffect, useMemo, useState, type DependencyList } from 'react';
import { ApiError, type EddyClient } from '#libs/client';
import { toast } from '../ui/toasts.js';
import { signOut, useSession } from './session.js';

export interface Query<Data> {
  /** The last data stays available during a reload and after a failed one. */
  data: Data | undefined;
  error: Error | undefined;
  loading: boolean;
  reload: () => void;
}

/** Loads when `deps` change, and polls if `everyMs` is given. The answer to an outdated request is dropped. */
export function useQuery<Data>(
  load: (client: EddyClient, signal: AbortSignal) => Promise<Data>,
  deps: DependencyList,
  { everyMs }: { everyMs?: number } = {},
): Query<Data> {
  const { client } = useSession();
  const [round, setRound] = useState(0);
  const asked = useMemo(() => ({}), [client, round, ...deps]);
  const [state, setState] = useState<{ data?: Data; error?: Error; answered?: object }>({});
  const reload = useCallback(() => setRound((last) => last + 1), []);

  useEffect(() => {
    const aborter = new AbortController();
    const settle = (result: typeof state): void => {
      if (!aborter.signal.aborted) setState(({ data }) => ({ data, ...result, answered: asked }));
    };
    load(client, aborter.signal).then(
      (data) => settle({ data }),
      (error: Error) => (isKeyRefused(error) ? signOut() : settle({ error })),
    );
    return () => aborter.abort();
  }, [asked]);

  const loading = state.answered !== asked;
  useEffect(() => {
    if (everyMs === undefined || loading) return;
    const timer = setTimeout(reload, everyMs);
    return () => clearTimeout(timer);
  }, [everyMs, loading, state]);

  return { data: state.data, error: state.error, loading, reload };
}

/** Runs a button's action, tells whether it is busy, and shows a failure as a toast. */
export function useAction<Args extends unknown[]>(
  act: (...args: Args) => Promise<unknown>,
): [run: (...args: Args) => void, busy: boolean] {
  const [busy, setBusy] = useState(false);
  function run(...args: Args): void {
    setBusy(true);
    act(...args)
      .catch((error: Error) => toast(error.message, 'danger'))
      .finally(() => setBusy(false));
  }
  return [run, busy];
}

export function isKeyRefused(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

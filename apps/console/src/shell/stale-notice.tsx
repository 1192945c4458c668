import { notifyManager } from '@tanstack/react-query';
import { useSyncExternalStore, type ReactNode } from 'react';
import { Notice } from '../ui/states.js';
import { queryClient, useApi } from './queries.js';

const PULSE_MS = 3000;
const ANSWER_MS = 5000;

/** Says so while the server fails to bring any part of the page up to date. */
export function StaleNotice(): ReactNode {
  // A page that asks for nothing, or only follows a feed, would not notice that the server has gone.
  useApi(['pulse'], (client) => Promise.race([client.me(), silence()]), { everyMs: PULSE_MS });
  const problem = useSyncExternalStore(onQueries, failure);
  return (
    problem && (
      <div className="stale">
        <Notice tone="warning">This page may be out of date, and keeps trying to catch up. {problem}</Notice>
      </div>
    )
  );
}

function silence(): Promise<never> {
  return new Promise((_, reject) => setTimeout(() => reject(new Error('The server does not answer.')), ANSWER_MS));
}

function onQueries(listener: () => void): () => void {
  return queryClient.getQueryCache().subscribe(notifyManager.batchCalls(listener));
}

/** A query that has failed with nothing to show is left out, since its error stands in its place on the page. */
function failure(): string | undefined {
  for (const { meta, state } of queryClient.getQueryCache().findAll({ type: 'active' })) {
    const error = state.data === undefined && state.error ? null : (state.error ?? state.fetchFailureReason);
    if (error && !meta?.isFeed) return error.message;
  }
  return undefined;
}

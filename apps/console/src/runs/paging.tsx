import type { QueryKey } from '@tanstack/react-query';
import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import type { EddyClient } from '#libs/client';
import type { Page } from '#libs/history';
import { useApi, type Query } from '../shell/queries.js';
import { IconButton } from '../ui/button.js';

/** The id is the same for each refresh of one page of one list. */
type Turned<Answer> = Answer & { id: string };

/** The browser keeps this with each entry of its history: for each list, the cursors of the pages that were turned. */
type Visit = { turned?: Record<string, string[]> } | null;

/**
 * Loads one page at a time and gives the paging buttons. A change of `key` goes back to the first page, and the browser's
 * Back button to the page that was left.
 */
export function usePages<Answer extends Page<unknown>>(
  key: QueryKey,
  load: (client: EddyClient, cursor: string | undefined) => Promise<Answer>,
  everyMs?: number,
): [query: Query<Turned<Answer>>, pager: ReactNode] {
  const list = JSON.stringify(key);
  const [turned, setTurned] = useState({ list, cursors: (history.state as Visit)?.turned?.[list] ?? [] });
  const cursors = turned.list === list ? turned.cursors : [];
  const cursor = cursors.at(-1);
  useEffect(() => {
    const visit = history.state as Visit;
    if (visit?.turned?.[list]?.at(-1) === cursor) return;
    history.replaceState({ ...visit, turned: { ...visit?.turned, [list]: cursors } }, '');
  }, [list, cursor]);
  // The page loads once more when polling stops, so that the last change is not missed.
  const query = useApi(
    [...key, cursor, everyMs],
    async (client) => ({ ...(await load(client, cursor)), id: `${list}${cursor}` }),
    { everyMs },
  );
  const page = query.isPlaceholderData ? undefined : query.data;
  const next = page?.next_cursor;
  const goBack = (): void => setTurned({ list, cursors: cursors.slice(0, -1) });
  if (page?.items.length === 0 && !next && cursors.length > 0) goBack();

  const pager = (cursors.length > 0 || query.data?.next_cursor) && (
    <div className="row pager">
      <IconButton icon={ChevronLeft} label="Previous page" disabled={cursors.length === 0} onClick={goBack} />
      <span className="muted">Page {cursors.length + 1}</span>
      <IconButton
        icon={ChevronRight}
        label="Next page"
        disabled={!next}
        onClick={() => next && setTurned({ list, cursors: [...cursors, next] })}
      />
    </div>
  );
  return [query, pager];
}

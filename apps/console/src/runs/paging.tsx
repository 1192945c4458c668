import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { EddyClient } from '#libs/client';
import type { Page } from '#libs/history';
import { useQuery, type Query } from '../shell/use-query.js';
import { IconButton } from '../ui/button.js';

/** Loads one page at a time and gives the paging buttons. A change of `filter` goes back to the first page. */
export function usePages<Item>(
  load: (client: EddyClient, cursor: string | undefined) => Promise<Page<Item>>,
  filter: unknown[],
  everyMs?: number,
): [query: Query<Page<Item>>, pager: ReactNode] {
  const asked = JSON.stringify(filter);
  const [turned, setTurned] = useState({ asked, cursors: [] as string[] });
  const cursors = turned.asked === asked ? turned.cursors : [];
  const [answered, setAnswered] = useState<string>();
  const page = JSON.stringify([asked, cursors]);
  // The page loads once more when polling stops, so that the last change is not missed.
  const query = useQuery((client) => load(client, cursors.at(-1)).finally(() => setAnswered(page)), [page, everyMs], {
    everyMs,
  });
  const next = answered === page && query.data?.next_cursor;
  const pager = (cursors.length > 0 || query.data?.next_cursor) && (
    <div className="row pager">
      <IconButton
        icon={ChevronLeft}
        label="Previous page"
        disabled={cursors.length === 0}
        onClick={() => setTurned({ asked, cursors: cursors.slice(0, -1) })}
      />
      <span className="muted">Page {cursors.length + 1}</span>
      <IconButton
        icon={ChevronRight}
        label="Next page"
        disabled={!next}
        onClick={() => next && setTurned({ asked, cursors: [...cursors, next] })}
      />
    </div>
  );
  return [query, pager];
}

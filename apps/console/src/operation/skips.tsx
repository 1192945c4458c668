import type { ReactNode } from 'react';
import type { Skip } from '#libs/history';
import { usePages } from '../runs/paging.js';
import { DataTable } from '../ui/data-table.js';
import { Dialog } from '../ui/dialog.js';
import { Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';

const PAGE_SKIPS = 20;

export function reasonOf({ reason, message, key }: Skip): string {
  if (reason !== 'skipped') return message ?? reason;
  return `The flow was at its concurrency limit${key && ` for the key ${key}`}.`;
}

export function SkipsDialog({ flow, onClose }: { flow: string; onClose: () => void }): ReactNode {
  const [query, pager] = usePages(['skips', flow], (client, cursor) =>
    client.flows.skips(flow, { cursor, limit: PAGE_SKIPS }),
  );
  return (
    <Dialog title={`Skips of ${flow}`} wide onClose={onClose}>
      <Loaded query={query}>
        {({ items }) => (
          <DataTable
            label="Skips"
            rows={items}
            keyOf={(_, index) => String(index)}
            columns={{
              Skipped: ({ at }) => <Time at={at} />,
              What: ({ scheduled_at }) =>
                scheduled_at
                  ? `The tick of ${new Date(scheduled_at).toLocaleString()}`
                  : 'A start outside the schedule',
              Why: reasonOf,
            }}
          />
        )}
      </Loaded>
      {pager}
    </Dialog>
  );
}

import { Activity } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RunSummary } from '#libs/history';
import { href, Link, useSearchParams } from '../shell/router.js';
import { Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { BulkActions } from './bulk-actions.js';
import { usePages } from './paging.js';
import { filterIn } from './run-filter.js';
import { RunFilters } from './run-filters.js';
import { RunTable } from './run-table.js';

const PAGE_RUNS = 50;
const REFRESH_MS = 2000;

export default function RunsPage(): ReactNode {
  const address = useSearchParams();
  const filter = filterIn(address);
  const isFiltered = Object.keys(filter).length > 0;
  const node = address.get('node');
  const [query, pager] = usePages(
    ['runs', filter],
    (client, cursor) => client.runs.list({ ...filter, cursor, limit: PAGE_RUNS }),
    REFRESH_MS,
  );
  const addressOf = ({ id }: RunSummary): string => (node ? href`/runs/${id}?node=${node}` : href`/runs/${id}`);
  const none = (
    <Empty icon={Activity} title={isFiltered ? 'No run matches' : 'Nothing has run yet'}>
      {isFiltered ? <Link to="/runs">Clear the filters</Link> : <Link to="/flows">Open a flow and run it</Link>}
    </Empty>
  );
  return (
    <Page title="Runs" actions={<BulkActions filter={filter} />}>
      <RunFilters filter={filter} />
      <Loaded query={query}>
        {({ id: page, items }) =>
          items.length === 0 ? none : <RunTable key={page} runs={items} addressOf={addressOf} />
        }
      </Loaded>
      {pager}
    </Page>
  );
}

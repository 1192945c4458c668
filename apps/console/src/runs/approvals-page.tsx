import './lists.css';
import { Inbox } from 'lucide-react';
import type { ReactNode } from 'react';
import { Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { ApprovalForm } from './approval-form.js';
import { usePages } from './paging.js';
import { RunLink } from './parts.js';
import { SteadyList } from './steady-list.js';

const PAGE_APPROVALS = 25;
const REFRESH_MS = 3000;

export default function ApprovalsPage(): ReactNode {
  const [query, pager] = usePages(
    ['approvals'],
    (client, cursor) => client.approvals({ cursor, limit: PAGE_APPROVALS }),
    REFRESH_MS,
  );
  return (
    <Page title="Approvals">
      <Loaded query={query}>
        {({ id, items }) => (
          <>
            <SteadyList key={id} items={items} keyOf={({ run_id, key }) => JSON.stringify([run_id, key])}>
              {(approval) => (
                <article className="card approval">
                  <div className="stack tight">
                    <h2>{approval.flow}</h2>
                    <RunLink id={approval.run_id} />
                    <p className="hint">
                      <code>{approval.key}</code> asked <Time at={approval.since} />
                    </p>
                  </div>
                  <ApprovalForm approval={approval} onAnswer={() => void query.refetch()} />
                </article>
              )}
            </SteadyList>
            {items.length === 0 && (
              <Empty icon={Inbox} title="Nothing waits for you">
                <p>When a run reaches an approval, it appears here.</p>
              </Empty>
            )}
          </>
        )}
      </Loaded>
      {pager}
    </Page>
  );
}

import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Action } from '#libs/client';
import { usePages } from '../runs/paging.js';
import { href, Link } from '../shell/router.js';
import { DataTable } from '../ui/data-table.js';
import { Badge, Empty, Loaded } from '../ui/states.js';
import { Lead, OperationPage } from './operation-page.js';

const PAGE_ACTIONS = 50;

const named = (name: string): ReactNode => <code>{name}</code>;
const flow = (name: string): ReactNode => <Link to={href`/flows/${name}`}>{name}</Link>;
const run = (id: string): ReactNode => <Link to={href`/runs/${id}`}>{named(id)}</Link>;
const job = (id: string): ReactNode => <>in the job {named(id)}</>;

type Part = (text: string) => ReactNode;

/** Holds each action's words, and how its subject and its result are shown. */
const ACTIONS: Record<string, [words: string, subject?: Part, result?: Part]> = {
  commit: ['Committed', flow, (version) => `as v${version}`],
  archive: ['Archived', flow],
  restore: ['Restored', flow],
  backfill: ['Backfilled', flow],
  cancel: ['Cancelled the run', run],
  retry: ['Retried the run', run, (id) => <>as {run(id)}</>],
  delete: ['Deleted the run'],
  prune: ['Pruned runs', (name) => <>of {flow(name)}</>, (count) => `(${count} in all)`],
  retry_all: ['Retried the runs that matched', named, job],
  cancel_all: ['Cancelled the runs that matched', named, job],
  delete_all: ['Deleted the runs that matched', named, job],
  stop_job: ['Stopped the job'],
  create_key: ['Made the key', named, (id) => <>with the id {named(id)}</>],
  revoke_key: ['Revoked the key'],
  set_secret: ['Stored the secret'],
  delete_secret: ['Deleted the secret'],
  change_encryption_key: ['Changed the encryption key'],
  create_organisation: ['Made the organisation'],
  update_organisation: ['Changed the organisation'],
};

export default function AuditPage(): ReactNode {
  return (
    <OperationPage title="Who did what">
      <Actions />
    </OperationPage>
  );
}

function Actions(): ReactNode {
  const [query, pager] = usePages(['audit'], (client, cursor) => client.audit({ cursor, limit: PAGE_ACTIONS }));
  return (
    <>
      <Lead>Changes to flows, runs, keys and secrets that were made with an API key, newest first.</Lead>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={ScrollText} title="Nothing has been recorded" />
          ) : (
            <DataTable
              label="Actions"
              rows={items}
              keyOf={(_, index) => String(index)}
              columns={{
                When: ({ at }) => <time dateTime={at}>{new Date(at).toLocaleString()}</time>,
                Who: ({ by, key_id }) => <strong title={key_id ?? undefined}>{by}</strong>,
                What: (action) => <Sentence {...action} />,
              }}
            />
          )
        }
      </Loaded>
      {pager}
    </>
  );
}

function Sentence({ action, subject, result, certain }: Action): ReactNode {
  const [words, showSubject = named, showResult = named] = ACTIONS[action] ?? [action];
  return (
    <p>
      {words} {subject !== null && showSubject(subject)} {result !== null && showResult(result)}{' '}
      {!certain && <Badge tone="warning">May not have finished</Badge>}
    </p>
  );
}

import { Archive, ArchiveRestore, Plus, Workflow } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { FlowSummary } from '#libs/client';
import { draftNames } from '../editor/drafts.js';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { Button, IconButton, Segments } from '../ui/button.js';
import { DataTable } from '../ui/data-table.js';
import { Page } from '../ui/page.js';
import { Badge, Empty, Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { everyFlow } from './all-flows.js';
import { NewFlow } from './new-flow.js';

/** A row without a flow is a draft that was never committed. */
interface Row {
  name: string;
  flow?: FlowSummary;
}

const ARCHIVE_FILTERS = [
  { value: 'active', text: 'Active' },
  { value: 'archived', text: 'Archived' },
];

export default function FlowsPage(): ReactNode {
  const { can, identity } = useSession();
  const [filter, setFilter] = useState('active');
  const [search, setSearch] = useState('');
  const [naming, setNaming] = useState(false);
  const archived = filter === 'archived';
  const query = useApi(['flows'], everyFlow);
  const matches = (text: string): boolean => text.toLowerCase().includes(search.trim().toLowerCase());
  const drafts = draftNames(identity.organisation);

  function list(all: FlowSummary[]): ReactNode {
    const flows = all.filter((flow) => flow.archived === archived && matches(`${flow.name} ${flow.description ?? ''}`));
    const uncommitted = drafts.filter(
      (draft) => !archived && matches(draft) && !all.some(({ name }) => name === draft),
    );
    if (flows.length + uncommitted.length === 0) {
      if (search || archived)
        return <Empty icon={Workflow} title={search ? 'No flow matches' : 'Nothing is archived'} />;
      return (
        <Empty icon={Workflow} title="There are no flows yet">
          <p>
            Draw one with New flow, or load a folder of them with <code>eddy serve --flows DIR</code>.
          </p>
        </Empty>
      );
    }
    return (
      <DataTable<Row>
        label="Flows"
        rows={[...uncommitted.map((name) => ({ name })), ...flows.map((flow) => ({ name: flow.name, flow }))]}
        keyOf={({ name }) => name}
        columns={{
          Flow: (row) => <FlowName {...row} hasDraft={drafts.includes(row.name)} />,
          Triggers: ({ flow }) => flow?.triggers.map((trigger) => <Badge key={trigger}>{trigger}</Badge>),
          Version: ({ flow }) => flow && `v${flow.version}`,
          Committed: ({ flow }) =>
            flow && (
              <p className="muted clip">
                <Time at={flow.committed_at} /> by {flow.committed_by}
              </p>
            ),
        }}
        actions={({ flow }) => flow && <FlowActions flow={flow} onChange={() => void query.refetch()} />}
      />
    );
  }

  const actions = (
    <>
      <input
        type="search"
        aria-label="Search flows"
        placeholder="Search"
        onChange={(event) => setSearch(event.target.value)}
      />
      <Segments label="Show" options={ARCHIVE_FILTERS} value={filter} onChange={setFilter} />
      {can('admin') && (
        <Button variant="primary" icon={Plus} onClick={() => setNaming(true)}>
          New flow
        </Button>
      )}
    </>
  );
  return (
    <Page title="Flows" actions={actions}>
      <Loaded query={query}>{list}</Loaded>
      {naming && <NewFlow flows={query.data ?? []} drafts={drafts} onClose={() => setNaming(false)} />}
    </Page>
  );
}

function FlowName({ name, flow, hasDraft }: Row & { hasDraft: boolean }): ReactNode {
  return (
    <>
      <div className="row">
        <Link to={href`/flows/${name}`}>
          <strong>{name}</strong>
        </Link>
        {hasDraft && <Badge tone="warning">Draft</Badge>}
      </div>
      <p className="muted">{flow?.description}</p>
    </>
  );
}

function FlowActions({ flow: { name, archived }, onChange }: { flow: FlowSummary; onChange: () => void }): ReactNode {
  const { client, can } = useSession();
  const [toggleArchived, busy] = useAction(() => client.flows[archived ? 'restore' : 'archive'](name).then(onChange));
  return (
    <>
      <Link className="button" data-variant="quiet" to={href`/runs?flow=${name}`}>
        Runs
      </Link>
      {can('admin') && (
        <IconButton
          icon={archived ? ArchiveRestore : Archive}
          label={`${archived ? 'Restore' : 'Archive'} ${name}`}
          busy={busy}
          onClick={toggleArchived}
        />
      )}
    </>
  );
}

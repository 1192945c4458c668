import { Cpu } from 'lucide-react';
import type { ReactNode } from 'react';
import type { HandlerQueue, ListedWorker } from '#libs/client';
import { numeral } from '../runs/words.js';
import { useApi } from '../shell/queries.js';
import { DataTable } from '../ui/data-table.js';
import { Badge, Empty, Loaded } from '../ui/states.js';
import type { Tone } from '../ui/tone.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';
import { QueueLength, Shortened, Usage } from './parts.js';

const HANDLERS_NAMED = 8;

const STATES: Record<ListedWorker['state'], { tone: Tone; note?: string }> = {
  ready: { tone: 'success' },
  busy: { tone: 'warning', note: 'A handler holds its processor.' },
  stopping: { tone: 'neutral', note: 'It is finishing its steps.' },
  away: { tone: 'danger', note: 'It has no connection.' },
};

export default function WorkersPage(): ReactNode {
  const query = useApi(['workers'], (client) => client.workers(), { everyMs: REFRESH_MS });
  return (
    <OperationPage title="Workers">
      <Lead>Workers run handlers outside the server. A step waits until a worker with its handler has room.</Lead>
      <Loaded query={query}>
        {({ items, total, queues }) => (
          <>
            {items.length > 0 && <WorkerTable workers={items} />}
            <Shortened items={items} total={total} />
            {queues.length > 0 && <QueueTable queues={queues} />}
            {items.length === 0 && (
              <Empty icon={Cpu} title="No worker is connected">
                <p>
                  Start one with <code>eddy worker --server {location.origin} --handlers FILE</code>.
                </p>
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </OperationPage>
  );
}

function WorkerTable({ workers }: { workers: ListedWorker[] }): ReactNode {
  return (
    <DataTable
      label="Workers"
      rows={workers}
      keyOf={({ id }) => id}
      columns={{
        Worker: ({ name }) => <strong>{name}</strong>,
        State: ({ state }) => (
          <>
            <Badge tone={STATES[state].tone}>{state}</Badge> <span className="hint">{STATES[state].note}</span>
          </>
        ),
        Running: ({ running, concurrency }) => <Usage running={running} places={concurrency} />,
        Handlers: ({ handlers }) => (
          <>
            <code>{handlers.slice(0, HANDLERS_NAMED).join(', ')}</code>
            {handlers.length > HANDLERS_NAMED && ` and ${numeral(handlers.length - HANDLERS_NAMED)} more`}
          </>
        ),
      }}
    />
  );
}

function QueueTable({ queues }: { queues: HandlerQueue[] }): ReactNode {
  return (
    <DataTable
      label="Queues"
      rows={queues}
      keyOf={({ handler }) => handler}
      columns={{
        Handler: ({ handler }) => <code>{handler}</code>,
        Workers: ({ workers }) => (workers > 0 ? numeral(workers) : <Badge tone="danger">No worker</Badge>),
        Queue: ({ waiting }) =>
          waiting === null ? (
            <span className="muted">Any step waits until a worker connects.</span>
          ) : (
            <QueueLength waiting={waiting} />
          ),
      }}
    />
  );
}

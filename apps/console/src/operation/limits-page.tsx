import { Gauge } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { RunLink } from '../runs/parts.js';
import { counted, numeral } from '../runs/words.js';
import { useApi } from '../shell/queries.js';
import { DataTable } from '../ui/data-table.js';
import { Empty, Loaded } from '../ui/states.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';
import { QueueLength, Shortened, Usage } from './parts.js';

export default function LimitsPage(): ReactNode {
  const [prefix, setPrefix] = useState('');
  const query = useApi(['limits', prefix], (client) => client.limits({ prefix: prefix || undefined }), {
    everyMs: REFRESH_MS,
  });
  const search = (
    <input
      type="search"
      aria-label="Key begins with"
      placeholder="Key begins with"
      maxLength={256}
      onChange={({ target }) => setPrefix(target.value)}
    />
  );
  return (
    <OperationPage title="Limits">
      <Lead control={search}>The shared limits that are in use now, the longest queue first.</Lead>
      <Loaded query={query}>
        {({ items, total }) =>
          items.length === 0 ? (
            <Empty icon={Gauge} title={prefix ? 'No limit in use matches' : 'No limit is in use'}>
              <p>
                A key appears here while steps with that <code>limit</code> run or wait.
              </p>
            </Empty>
          ) : (
            <>
              <DataTable
                label="Limits"
                rows={items}
                keyOf={({ key }) => key}
                columns={{
                  Key: ({ key }) => <strong className="mono">{key}</strong>,
                  Rate: ({ rate, per_seconds }) =>
                    rate === null ? (
                      <span className="muted">Any</span>
                    ) : (
                      `${numeral(rate)} in ${counted(per_seconds, 'second')}`
                    ),
                  Running: ({ running, concurrency }) => <Usage running={running} places={concurrency} />,
                  Queue: ({ waiting, held_until }) => (
                    <>
                      <QueueLength waiting={waiting} />
                      {held_until && (
                        <p className="hint">A Retry-After holds it until {new Date(held_until).toLocaleString()}.</p>
                      )}
                    </>
                  ),
                  'Waiting runs': ({ runs }) =>
                    runs.map(({ run_id, waiting }) => (
                      <div key={run_id} className="row waiting-run">
                        <RunLink id={run_id} />
                        <span className="hint">{counted(waiting, 'step')}</span>
                      </div>
                    )),
                }}
              />
              <Shortened items={items} total={total} />
            </>
          )
        }
      </Loaded>
    </OperationPage>
  );
}

import type { ReactNode } from 'react';
import type { RunSummary } from '#libs/history';
import { useApi } from '../shell/queries.js';
import { Badge } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { RunLink, Section } from './parts.js';
import { Standing, Troubles } from './run-table.js';
import { useInspection } from './use-run.js';

const REFRESH_MS = 5000;

/** Gives the run among its retries. Someone may retry an ended run at any time, so the chain is always refreshed. */
function useChain(): RunSummary[] {
  const { id, status } = useInspection().run;
  const query = useApi(['retries', id, status], (client) => client.runs.retries(id), { everyMs: REFRESH_MS });
  return query.data?.items ?? [];
}

export function RetryChain(): ReactNode {
  const { run } = useInspection();
  const chain = useChain();
  if (chain.length < 2) return null;
  return (
    <Section title="Chain of retries">
      <ol className="entries">
        {chain.map((link) => (
          <li key={link.id} className="stack tight" data-tone={link.id === run.id ? 'accent' : 'neutral'}>
            <div className="row spread">
              <RunLink id={link.id} />
              {link.id === run.id && <Badge tone="accent">this run</Badge>}
            </div>
            <Standing run={link} />
            <p className="hint">
              {link.version && `v${link.version}, `}
              <Time at={link.started_at} />
            </p>
          </li>
        ))}
      </ol>
    </Section>
  );
}

/** Marks a run whose status alone would hide that items failed or steps were not undone. */
export function RunTroubles(): ReactNode {
  const { run } = useInspection();
  const own = useChain().find(({ id }) => id === run.id);
  return own && <Troubles run={own} />;
}

import './overview.css';
import type { ReactNode } from 'react';
import type { EddyClient } from '#libs/client';
import type { Overview } from '#libs/history';
import { runsAddress } from '../runs/run-filter.js';
import { href, Link } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Page } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { BarChart, type Bar } from './bar-chart.js';
import { CountedLine, CountedLines } from './counted-lines.js';
import { spanOf, stretchesOf, usePeriod, type Period } from './period.js';
import { Waiting } from './waiting.js';

const REFRESH_MS = 5000;

export default function HomePage(): ReactNode {
  const [period, periods] = usePeriod();
  const query = useApi(['overview', period.value], (client) => load(client, period), { everyMs: REFRESH_MS });
  return (
    <Page title="Home" actions={periods}>
      <Loaded query={query}>
        {({ overview, bars, unit }) => (
          <div className="home">
            <BarChart title="Runs" bars={bars} unit={unit} />
            <BarChart title="Failures" bars={bars} unit={unit} only="failed" />
            <Waiting overview={overview} />
            <Causes overview={overview} period={period.value} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

async function load(
  client: EddyClient,
  period: Period,
): Promise<{ overview: Overview; bars: Bar[]; unit: Period['unit'] }> {
  const stretches = stretchesOf(period);
  const overview = await client.overview({ ...spanOf(stretches), interval: 'hour' });
  const bars = stretches.map(({ since, until }) => ({
    since,
    until,
    counts: overview.periods.filter(({ start }) => since <= start && start < until),
  }));
  return { overview, bars, unit: period.unit };
}

function Causes({ overview: { causes, since, until }, period }: { overview: Overview; period: string }): ReactNode {
  // A flow that was run without a commit has no graph to colour.
  const flows = [...new Set(causes.map(({ flow }) => flow))].filter((flow) => !flow.startsWith('adhoc/'));
  return (
    <section className="card stack tight" aria-label="Commonest causes of failure">
      <h2>Commonest causes of failure</h2>
      <CountedLines
        items={causes}
        keyOf={({ flow, node, code }) => JSON.stringify([flow, node, code])}
        none="No run that started in this period has failed."
      >
        {({ flow, node, code, count, message }) => (
          <CountedLine
            count={count}
            tone="danger"
            to={runsAddress({ flow, error_node: node ?? undefined, error_code: code, since, until })}
            title={`${flow}${node ? ` › ${node}` : ''}: ${code}`}
            detail={message}
          />
        )}
      </CountedLines>
      {flows.length > 0 && (
        <p className="row wrap hint">
          Heat maps:
          {flows.map((flow) => (
            <Link key={flow} to={href`/flows/${flow}/heat?by=failures&period=${period}`}>
              {flow}
            </Link>
          ))}
        </p>
      )}
    </section>
  );
}

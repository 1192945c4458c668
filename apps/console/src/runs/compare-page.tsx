import './debugger.css';
import { GitCompareArrows } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { undoneBy, type RunView } from '#libs/engine';
import type { ComparedPair, Comparison as Compared } from '#libs/history';
import { href, Link, useSearchParams, type PageProps } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Page } from '../ui/page.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { usePages } from './paging.js';
import { Check, RunLink, Status } from './parts.js';
import { RunTable } from './run-table.js';
import { exactly } from './time-axis.js';
import { counted, numeral, pathName } from './words.js';

const PAGE_RUNS = 50;
const SIDES = ['left', 'right'] as const;

type Side = (typeof SIDES)[number];

export default function ComparePage({ params }: PageProps): ReactNode {
  const id = params.id!;
  const other = useSearchParams().get('with');
  const back = other && <Link to={href`/runs/${id}/compare`}>Pick another run</Link>;
  return (
    <Page title={other ? 'Two runs compared' : 'Compare with which run?'} actions={back}>
      {other ? <Comparison key={other} ids={[id, other]} /> : <Picker id={id} />}
    </Page>
  );
}

function Picker({ id }: { id: string }): ReactNode {
  const [query, pager] = usePages(['others', id], async (client, cursor) => {
    const { flow, parent } = await client.runs.get(id);
    const page = await client.runs.list({ flow, children: parent !== null, cursor, limit: PAGE_RUNS });
    return { ...page, items: page.items.filter((run) => run.id !== id) };
  });
  return (
    <>
      <Loaded query={query}>
        {({ id: page, items }) =>
          items.length === 0 ? (
            <Empty icon={GitCompareArrows} title="This flow has no other run">
              <Link to={href`/runs/${id}`}>Back to the run</Link>
            </Empty>
          ) : (
            <RunTable key={page} runs={items} addressOf={(run) => href`/runs/${id}/compare?with=${run.id}`} />
          )
        }
      </Loaded>
      {pager}
    </>
  );
}

function Comparison({ ids }: { ids: [string, string] }): ReactNode {
  const [all, setAll] = useState(false);
  const runs = useApi(['compared runs', ids], (client) => Promise.all(ids.map((id) => client.runs.get(id))));
  const [query, pager] = usePages(['comparison', ids, all], (client, cursor) =>
    client.runs.compare(...ids, { all, cursor }),
  );
  const toggle = (
    <Check checked={all} onChange={setAll}>
      Show those that agree
    </Check>
  );
  return (
    <Loaded query={runs}>
      {(both) => (
        <Loaded query={query}>
          {({ summary, uncompared, differing, pairs, items }) => (
            <>
              <Summary runs={both} summary={summary} />
              {uncompared.length > 0 && (
                <Notice tone="warning">
                  <p className="difference">
                    These masked values were not compared, so they may differ: <code>{uncompared.join(', ')}</code>
                  </p>
                </Notice>
              )}
              <section className="stack tight">
                <div className="row spread wrap">
                  <h2>
                    {numeral(differing)} of {counted(pairs, 'execution')} differ
                  </h2>
                  {toggle}
                </div>
                {items.length > 0 && <Executions pairs={items} ids={ids} />}
                {pager}
              </section>
            </>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

function Summary({ runs, summary }: { runs: RunView[]; summary: Compared['summary'] }): ReactNode {
  const facts: Record<string, (run: RunView) => ReactNode> = {
    Run: ({ id }) => <RunLink id={id} />,
    Flow: ({ flow, version }) => `${flow}${version ? ` v${version}` : ''}`,
    Status: ({ status }) => <Status status={status} />,
    Took: ({ started_at, ended_at }) => ended_at && exactly(Date.parse(ended_at) - Date.parse(started_at)),
    Used: ({ usage }) => `${counted(usage.node_executions, 'execution')}, ${counted(usage.credits, 'credit')}`,
  };
  return (
    <table className="table comparison" aria-label="Summary">
      <tbody>
        {Object.entries(facts).map(([name, show]) => (
          <tr key={name}>
            <th>{name}</th>
            {runs.map((run, side) => (
              <td key={side}>{show(run)}</td>
            ))}
          </tr>
        ))}
        <tr>
          <th>Inputs, outputs and variables</th>
          {SIDES.map((side) => (
            <td key={side}>
              {summary.differences.length > 0 ? <Values of={summary} side={side} /> : 'No difference found'}
            </td>
          ))}
        </tr>
      </tbody>
    </table>
  );
}

function Executions({ pairs, ids }: { pairs: ComparedPair[]; ids: string[] }): ReactNode {
  function cell(pair: ComparedPair, side: Side, id: string): ReactNode {
    const step = pair[side];
    if (!step) return <span className="muted">Did not run</span>;
    return (
      <>
        <div className="row wrap">
          <Status status={step.status} />
          <Link to={href`/runs/${id}?node=${pair.node}&at=${step.revision}`}>{step.key}</Link>
          {step.reused && <span className="muted">reused</span>}
        </div>
        <Values of={pair} side={side} />
      </>
    );
  }
  return (
    <table className="table comparison" aria-label="Executions">
      <tbody>
        {pairs.map((pair) => (
          <tr key={`${pair.left?.key} ${pair.right?.key}`}>
            <th>
              {undoneBy((pair.left ?? pair.right)!.key) !== undefined && 'Compensation of '}
              <strong>{pair.node}</strong>{' '}
              {pair.iteration_path.length > 0 && `in iteration ${pathName(pair.iteration_path)}`}
            </th>
            {SIDES.map((side, index) => (
              <td key={side}>{cell(pair, side, ids[index]!)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Values({ of: { differences, more }, side }: { of: Compared['summary']; side: Side }): ReactNode {
  return (
    <>
      {differences.map((difference, index) => (
        <p key={index} className="mono difference">
          <span className="muted">{difference.path}: </span>
          <mark data-tone={side === 'left' ? 'accent' : 'violet'}>{difference[side] ?? 'nothing'}</mark>
          {difference.left === difference.right && <span className="muted"> masked, and not the same</span>}
        </p>
      ))}
      {more > 0 && <p className="hint">And {counted(more, 'more difference')}.</p>}
    </>
  );
}

import { GitCompareArrows } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import type { EddyClient, ListedStep } from '#libs/client';
import type { RunView } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import { href, Link, useSearchParams, type PageProps } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { differencesOf, differs, pairUp, type Difference, type Pair } from './comparison.js';
import { usePages } from './paging.js';
import { Check, RunLink, Section, Status } from './parts.js';
import { RunTable } from './run-table.js';
import { brief, counted, durationOf, numeral, pathName } from './words.js';

const PAGE_STEPS = 500;
const PAGE_RUNS = 50;

interface Side {
  run: RunView;
  inputs: JsonObject;
  steps: ListedStep[];
  isWhole: boolean;
}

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
  const [pages, setPages] = useState(1);
  const query = useApi(['comparison', ids, pages], (client) =>
    Promise.all([sideOf(client, ids[0], pages), sideOf(client, ids[1], pages)]),
  );
  return (
    <Loaded query={query}>
      {([left, right]) => (
        <>
          <Summary left={left} right={right} />
          <Executions left={left} right={right} />
          {!(left.isWhole && right.isWhole) && (
            <div className="row">
              <span className="muted">
                Only the first {numeral(pages * PAGE_STEPS)} executions of each are compared.
              </span>
              <Button busy={query.isFetching} onClick={() => setPages(pages * 2)}>
                Compare more
              </Button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

async function sideOf(client: EddyClient, id: string, pages: number): Promise<Side> {
  const [run, { inputs }] = await Promise.all([client.runs.get(id), client.runs.source(id)]);
  const steps: ListedStep[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.runs.steps(id, { cursor, limit: PAGE_STEPS });
    steps.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined && --pages > 0);
  return { run, inputs, steps, isWhole: cursor === undefined };
}

function Summary({ left, right }: { left: Side; right: Side }): ReactNode {
  const dataOf = ({ inputs, run: { outputs, vars, error } }: Side): JsonObject => ({
    inputs,
    outputs,
    vars,
    error: error?.message ?? null,
  });
  const facts: Record<string, (run: RunView) => ReactNode> = {
    Run: ({ id }) => <RunLink id={id} />,
    Flow: ({ flow, version }) => `${flow}${version ? ` v${version}` : ''}`,
    Status: ({ status }) => <Status status={status} />,
    Took: durationOf,
    Used: ({ usage }) => `${counted(usage.node_executions, 'execution')}, ${counted(usage.credits, 'credit')}`,
  };
  const differences = differencesOf(dataOf(left), dataOf(right));
  return (
    <table className="table comparison" aria-label="Summary">
      <tbody>
        {Object.entries(facts).map(([name, show]) => (
          <tr key={name}>
            <th>{name}</th>
            <td>{show(left.run)}</td>
            <td>{show(right.run)}</td>
          </tr>
        ))}
        <tr>
          <th>Inputs, outputs and variables</th>
          {(['left', 'right'] as const).map((side) => (
            <td key={side}>{differences.length > 0 ? <Values of={differences} side={side} /> : 'The same'}</td>
          ))}
        </tr>
      </tbody>
    </table>
  );
}

function Executions({ left, right }: { left: Side; right: Side }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  // A step that is missing from a partly loaded run may be on a later page, so its pair is left out.
  const pairs = useMemo(
    () =>
      pairUp(left.steps, right.steps).filter((pair) => (pair.left ?? left.isWhole) && (pair.right ?? right.isWhole)),
    [left, right],
  );
  const differing = pairs.filter(differs);
  function cell(pair: Pair, side: 'left' | 'right', { id }: RunView): ReactNode {
    const step = pair[side];
    if (!step) return <td className="muted">Did not run</td>;
    const address = href`/runs/${id}?node=${step.node}&at=${step.ended_revision ?? step.started_revision}`;
    return (
      <td>
        <div className="row">
          <Status status={step.status} />
          <Link to={address}>{step.key}</Link>
          {step.reused && <span className="muted">reused</span>}
        </div>
        <Values of={pair.differences.filter(({ path }) => path !== 'status')} side={side} />
      </td>
    );
  }
  const toggle = (
    <Check checked={showsAll} onChange={setShowsAll}>
      Show those that agree
    </Check>
  );
  return (
    <Section title={`${numeral(differing.length)} of ${counted(pairs.length, 'execution')} differ`} aside={toggle}>
      {(showsAll || differing.length > 0) && (
        <table className="table comparison" aria-label="Executions">
          <tbody>
            {(showsAll ? pairs : differing).map((pair) => {
              const { node, iteration_path } = (pair.left ?? pair.right)!;
              return (
                <tr key={pair.place}>
                  <th>
                    <strong>{node}</strong> {iteration_path.length > 0 && `in iteration ${pathName(iteration_path)}`}
                  </th>
                  {cell(pair, 'left', left.run)}
                  {cell(pair, 'right', right.run)}
                </tr>
              );
            })}
          </tbody>
        </table>
      )}
    </Section>
  );
}

function Values({ of, side }: { of: Difference[]; side: 'left' | 'right' }): ReactNode {
  return of.map((difference, index) => (
    <p key={index} className="mono clip" title={brief(difference[side], 1000)}>
      <span className="muted">{difference.path}: </span>
      <mark data-tone={side === 'left' ? 'accent' : 'violet'}>{brief(difference[side])}</mark>
    </p>
  ));
}

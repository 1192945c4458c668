import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Outline } from '#libs/flow';
import type { NodeStats, Stats } from '#libs/history';
import { Facts, Section } from '../runs/parts.js';
import { runsAddress } from '../runs/run-filter.js';
import { duration, numeral } from '../runs/words.js';
import { href, Link } from '../shell/router.js';
import { IconButton } from '../ui/button.js';
import { Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { MEASURES, type MeasureName } from './heat.js';

/** The figures of one version of a flow, with that version's graph. */
export interface Heat extends Stats {
  flow: string;
  version: number;
  outline: Outline;
}

interface RankingProps {
  heat: Heat;
  measure: MeasureName;
  onSelect: (node: string) => void;
}

export function Ranking({ heat: { nodes, version, truncated }, measure, onSelect }: RankingProps): ReactNode {
  const { name, of, words } = MEASURES[measure];
  return (
    <aside className="side-panel" aria-label="Nodes">
      <header>
        <h2 className="grow">{name}</h2>
        <span className="hint">Pick a node for its runs</span>
      </header>
      <div className="side-panel-body stack">
        {nodes.length === 0 && <p className="muted">No node of v{version} has ended in this period.</p>}
        {truncated && <Notice tone="warning">Only {numeral(nodes.length)} nodes have figures here.</Notice>}
        <div className="choices">
          {[...nodes]
            .sort((a, b) => of(b) - of(a))
            .map((stats) => (
              <button key={stats.node} type="button" onClick={() => onSelect(stats.node.replace(ASIDE, ''))}>
                <strong className="clip grow">{stats.node}</strong> <span className="muted">{words(stats)}</span>
              </button>
            ))}
        </div>
      </div>
    </aside>
  );
}

/** A node's compensation and its notice are counted apart from the node, under these endings. */
const ASIDE = /:(undo|notify)$/;
const TITLES: Partial<Record<string, string>> = { undo: 'Its compensation', notify: 'Its notice' };

export function NodeFigures({ heat, node, onClose }: { heat: Heat; node: string; onClose: () => void }): ReactNode {
  const { flow, version, since, until, nodes } = heat;
  const own = nodes
    .filter((stats) => stats.node.replace(ASIDE, '') === node)
    .sort((a, b) => a.node.length - b.node.length);
  const runs = { flow, flow_version: version, children: true };
  return (
    <aside className="side-panel" aria-label={`Node ${node}`}>
      <header>
        <h2 className="grow clip">{node}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <div className="side-panel-body stack">
        <Section title="Runs">
          <Link to={runsAddress({ ...runs, error_node: node, since, until }, node)}>Runs that failed here</Link>
          <Link to={runsAddress({ ...runs, open_node: node }, node)}>Runs that are here now</Link>
          <Link to={runsAddress({ ...runs, since, until }, node)}>All runs of the period, opened here</Link>
        </Section>
        {own.length === 0 && <p className="muted">No execution of this node was counted in this period.</p>}
        {own.map((stats) => (
          <Section key={stats.node} title={TITLES[ASIDE.exec(stats.node)?.[1] ?? ''] ?? 'Executions'}>
            <Figures stats={stats} node={node} />
          </Section>
        ))}
      </div>
    </aside>
  );
}

function Figures({ stats, node }: { stats: NodeStats; node: string }): ReactNode {
  const outcomes = Object.entries(stats.outcomes).map(([outcome, count]) => `${numeral(count)} × ${outcome}`);
  return (
    <>
      <Facts
        facts={{
          Count: numeral(stats.count),
          Outcomes: outcomes.join(', '),
          Mean: duration(stats.mean_ms),
          Median: duration(stats.p50_ms),
          'Slowest 5%': duration(stats.p95_ms),
          Slowest: duration(stats.max_ms),
        }}
      />
      <ul className="entries">
        {stats.causes.map(({ code, message, count, latest }, index) => (
          <li key={index} className="stack tight" data-tone="danger">
            <p>
              <strong>{numeral(count)} ×</strong> <code>{code}</code>
            </p>
            <p>{message}</p>
            {latest.map(({ run_id, key, at }) => (
              <div key={`${run_id} ${key}`} className="row spread">
                <Link className="mono clip" to={href`/runs/${run_id}?node=${node}`}>
                  {run_id}
                </Link>
                <span className="hint unbroken">
                  <Time at={at} />
                </span>
              </div>
            ))}
          </li>
        ))}
      </ul>
    </>
  );
}

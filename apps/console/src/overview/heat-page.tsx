import './overview.css';
import { Panel } from '@xyflow/react';
import { useMemo, type ReactNode } from 'react';
import type { EddyClient } from '#libs/client';
import { outlineFlow, parseData, type Outline } from '#libs/flow';
import { FlowCanvas } from '../canvas/flow-canvas.js';
import { href, Link, setQuery, useSearchParams, useTitle, type PageProps } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Segments } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { heatOf, HOTTEST, MEASURES, type MeasureName } from './heat.js';
import { NodeFigures, Ranking, type Heat } from './heat-panel.js';
import { spanOf, stretchesOf, usePeriod } from './period.js';

const REFRESH_MS = 15_000;
const NODES_MAX = 1000;
const NAMES = Object.keys(MEASURES) as MeasureName[];

export default function HeatPage({ params }: PageProps): ReactNode {
  const flow = params.name!;
  const address = useSearchParams();
  const [period, periods] = usePeriod();
  const asked = Number(address.get('version')) || undefined;
  const measure = NAMES.find((name) => name === address.get('by')) ?? 'mean';
  const graph = useApi(['outline', flow, asked], (client) => graphOf(client, flow, asked));
  const { version, latest = 0 } = graph.data ?? {};
  const query = useApi(
    ['heat', flow, version, period.value],
    async (client) => {
      if (!graph.data) return null;
      const stats = await client.stats({ flow, version, ...spanOf(stretchesOf(period)), limit: NODES_MAX });
      return { ...graph.data, ...stats, flow };
    },
    { everyMs: REFRESH_MS },
  );
  useTitle(`${flow} · heat map`);
  return (
    <div className="workspace">
      <header className="toolbar">
        <Link className="clip" to={href`/flows/${flow}`}>
          {flow}
        </Link>
        <span className="muted">/</span>
        <h1 className="grow">Heat map</h1>
        <Segments
          label="Colour by"
          options={NAMES.map((value) => ({ value, text: MEASURES[value].name }))}
          value={measure}
          onChange={(by) => setQuery({ by })}
        />
        {periods}
        <select
          aria-label="Version"
          value={version ?? ''}
          onChange={({ target }) => setQuery({ version: target.value })}
        >
          {Array.from({ length: latest }, (_, back) => latest - back).map((number) => (
            <option key={number} value={number}>
              v{number}
            </option>
          ))}
        </select>
      </header>
      <Loaded query={graph}>
        {() => (
          <Loaded query={query}>
            {(heat) => heat && <HeatMap heat={heat} measure={measure} named={address.get('node')} />}
          </Loaded>
        )}
      </Loaded>
    </div>
  );
}

async function graphOf(
  client: EddyClient,
  name: string,
  asked: number | undefined,
): Promise<{ outline: Outline; version: number; latest: number }> {
  const [newest, older, handlers] = await Promise.all([
    client.flows.get(name),
    asked === undefined ? undefined : client.flows.get(name, asked),
    client.handlers(),
  ]);
  const { source, version } = older ?? newest;
  const parsed = parseData(source);
  if (!('value' in parsed)) throw new Error(parsed.diagnostics[0]!.message);
  const outline = outlineFlow(parsed.value, ({ handler }) => handlers[handler as string]?.outcomes);
  return { outline, version, latest: newest.version };
}

function HeatMap({ heat, measure, named }: { heat: Heat; measure: MeasureName; named: string | null }): ReactNode {
  const { outline, nodes, version } = heat;
  const decorations = useMemo(() => heatOf(outline, nodes, MEASURES[measure]), [heat, measure]);
  const selected = outline.nodes.find(({ id }) => id === named)?.id;
  const select = (node: string | undefined): void => setQuery({ node });
  return (
    <div className="heat-body" data-measure={MEASURES[measure].tone}>
      <div className="heat-graph">
        <FlowCanvas key={version} outline={outline} decorations={decorations} selected={selected} onSelect={select}>
          <Panel position="top-left" className="floating heat-scale">
            {measure === 'failures' ? 'None' : 'Quick'}
            {Array.from({ length: HOTTEST + 1 }, (_, level) => (
              <i key={level} data-heat={level} />
            ))}
            {measure === 'failures' ? 'Most' : 'Slow'}
          </Panel>
        </FlowCanvas>
      </div>
      {selected ? (
        <NodeFigures heat={heat} node={selected} onClose={() => select(undefined)} />
      ) : (
        <Ranking heat={heat} measure={measure} onSelect={select} />
      )}
    </div>
  );
}

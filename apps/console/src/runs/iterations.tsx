import { useState, type ReactNode } from 'react';
import type { IterationView } from '#libs/engine';
import { toText } from '#libs/expression';
import { isJsonObject } from '#libs/json';
import { Segments } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { usePages } from './paging.js';
import { Section, Status } from './parts.js';
import { useInspection } from './use-run.js';
import { brief, iterationName, numeral } from './words.js';

const FILTERS = [
  { value: 'all', text: 'All' },
  { value: 'failed', text: 'Failed' },
];
const PAGE_ITERATIONS = 50;
const REFRESH_MS = 1000;

/** Lists one activation's iterations. Picking one shows the graph as that iteration left it. */
export function Iterations({ activation }: { activation: string }): ReactNode {
  const { run, moment, find } = useInspection();
  const [filter, setFilter] = useState('all');
  const status = filter === 'failed' ? filter : undefined;
  const [query, pager] = usePages(
    ['iterations', run.id, activation, status],
    (client, cursor) => client.runs.iterations(run.id, activation, { status, cursor, limit: PAGE_ITERATIONS }),
    run.ended_at ? undefined : REFRESH_MS,
  );
  const current = moment.focus.find(({ key }) => key === activation)?.index;
  const pick = (index: number): void => find({ within: activation, index }, `${iterationName(index)} of ${activation}`);
  const controls = (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
        pick(event.currentTarget.querySelector('input')!.valueAsNumber - 1);
      }}
    >
      <input
        className="iteration-number"
        type="number"
        aria-label="Go to iteration"
        placeholder="Go to…"
        min={1}
        required
      />
      <Segments label="Which iterations" options={FILTERS} value={filter} onChange={setFilter} />
    </form>
  );
  return (
    <Section title="Iterations" aside={controls}>
      <div className="choices iterations">
        <Loaded query={query}>
          {({ items }) =>
            items.length === 0 ? (
              <p className="hint">{status ? 'None has failed.' : 'None has started.'}</p>
            ) : (
              items.map((iteration) => (
                <button
                  key={iteration.index}
                  type="button"
                  aria-label={`${iterationName(iteration.index)}, ${iteration.status}`}
                  aria-current={iteration.index === current}
                  onClick={() => pick(iteration.index)}
                >
                  <strong>{numeral(iteration.index + 1)}</strong>
                  <span className="grow mono muted">
                    {linesOf(iteration).map((line, index) => (
                      <p key={index} className="clip" title={line}>
                        {line}
                      </p>
                    ))}
                  </span>
                  <Status status={iteration.status} />
                </button>
              ))
            )
          }
        </Loaded>
      </div>
      {pager}
    </Section>
  );
}

function linesOf({ item, value, error }: IterationView): string[] {
  return [
    ...(item === undefined ? [] : [brief(item)]),
    ...(value === undefined ? [] : [`→ ${brief(value)}`]),
    ...(isJsonObject(error) ? [toText(error.message ?? '')] : []),
  ];
}

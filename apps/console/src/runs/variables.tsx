import type { ReactNode } from 'react';
import { placeWithin } from '../ui/binary-value.js';
import { JsonView } from '../ui/json-view.js';
import { Section } from './parts.js';
import { useInspection } from './use-run.js';
import { brief } from './words.js';

/** Shows `run.vars` as the iteration in view sees it, with what the event has just changed. */
export function Variables(): ReactNode {
  const { run, vars, changes } = useInspection().moment;
  const place = { id: run.id, at: run.revision, path: '/vars' };
  const entries = Object.entries(vars);
  return (
    <Section title="Variables">
      {entries.length === 0 && <p className="hint">None is set at this moment.</p>}
      <div className="variables">
        {entries.map(([name, value]) => {
          const change = changes.find((changed) => changed.name === name);
          return (
            <details key={name} data-changed={change && true} ref={change && reveal}>
              <summary className="clip mono">
                {name} ={' '}
                {change && (
                  <>
                    <del>{change.before === undefined ? 'unset' : brief(change.before, 20)}</del> →{' '}
                  </>
                )}
                <strong>{brief(value)}</strong>
              </summary>
              <JsonView value={value} place={placeWithin(place, name)} depth={1} />
            </details>
          );
        })}
      </div>
    </Section>
  );
}

function reveal(row: HTMLElement | null): void {
  row?.scrollIntoView({ block: 'nearest' });
}

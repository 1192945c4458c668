import { structuredPatch } from 'diff';
import { useMemo, type ReactNode } from 'react';

const COMPARE_MS = 2000;
const TONES: Partial<Record<string, string>> = { '+': 'success', '-': 'danger' };

export function Differences({ title, before, after }: { title: ReactNode; before: string; after: string }): ReactNode {
  const patch = useMemo(
    () => structuredPatch('', '', before, after, '', '', { context: 3, timeout: COMPARE_MS }),
    [before, after],
  );
  return (
    <section className="stack tight grow">
      <h3 className="row">{title}</h3>
      <div className="differences mono" tabIndex={0}>
        {!patch && <p>Too much differs to show.</p>}
        {patch?.hunks.length === 0 && <p>There are no differences.</p>}
        {patch?.hunks.map(({ newStart, lines }) => (
          <div key={newStart}>
            <p>Line {newStart}</p>
            {lines.map((line, index) => (
              <pre key={index} data-tone={TONES[line[0]!]}>
                {line[0]} {line.slice(1)}
              </pre>
            ))}
          </div>
        ))}
      </div>
    </section>
  );
}

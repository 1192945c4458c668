import type { ComponentProps, ReactNode } from 'react';
import type { RunStatus } from '#libs/engine';
import type { Overview } from '#libs/history';
import { TONES } from '../runs/parts.js';
import { runsAddress } from '../runs/run-filter.js';
import { Link } from '../shell/router.js';
import { Time } from '../ui/time.js';
import { CountedLine, CountedLines } from './counted-lines.js';

type Line = ComponentProps<typeof CountedLine>;

const AWAITED = {
  approval: { tone: 'warning', words: 'an approval' },
  event: { tone: 'warning', words: 'an event' },
  timer: { tone: 'neutral', words: 'a timer' },
  step: { tone: 'accent', words: 'a step to end' },
} as const;

const HELD: Partial<Record<RunStatus, Pick<Line, 'title' | 'detail'>>> = {
  queued: { title: 'Queued', detail: "Behind a concurrency key, or the organisation's limit on active runs" },
  paused: { title: 'Paused', detail: 'By a person, or at a breakpoint' },
};

/** Shows what is not moving now, whenever its run started. */
export function Waiting({ overview: { unfinished, open } }: { overview: Overview }): ReactNode {
  const held = unfinished.flatMap(({ status, count }): Line[] => {
    const words = HELD[status];
    return words ? [{ ...words, count, tone: TONES[status], to: runsAddress({ status }) }] : [];
  });
  const nodes = open.map(({ flow, node, awaits, count, since }): Line => {
    const to = runsAddress({ flow, open_node: node, children: true });
    const detail = (
      <>
        For {AWAITED[awaits].words}. {count > 1 ? 'The oldest' : 'It'} began <Time at={since} />
      </>
    );
    return { count, to, detail, tone: AWAITED[awaits].tone, title: `${flow} › ${node}` };
  });
  return (
    <section className="card stack tight" aria-label="Waiting now">
      <div className="row spread">
        <h2>Waiting now</h2>
        {open.some(({ awaits }) => awaits === 'approval') && <Link to="/approvals">Open the inbox</Link>}
      </div>
      <CountedLines items={[...held, ...nodes]} keyOf={({ to, tone }) => to + tone} none="Nothing is waiting.">
        {(line) => <CountedLine {...line} />}
      </CountedLines>
    </section>
  );
}

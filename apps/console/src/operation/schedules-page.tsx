import { CalendarClock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { FlowSchedule, ScheduledFlow } from '#libs/client';
import { usePages } from '../runs/paging.js';
import { brief } from '../runs/words.js';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { BackfillDialog } from './backfill-dialog.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';
import { reasonOf, SkipsDialog } from './skips.js';
import { timeIn } from './time-in.js';

const PAGE_FLOWS = 25;

export default function SchedulesPage(): ReactNode {
  const [query, pager] = usePages(
    ['schedules'],
    (client, cursor) => client.schedules({ cursor, limit: PAGE_FLOWS }),
    REFRESH_MS,
  );
  return (
    <OperationPage title="Schedules">
      <Lead>Each schedule's next times are in its own time zone.</Lead>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={CalendarClock} title="No flow has a schedule">
              <p>
                Give a flow's start node <code>trigger: schedule</code> and a <code>cron</code> pattern.
              </p>
            </Empty>
          ) : (
            items.map((flow) => <FlowCard key={flow.name} flow={flow} />)
          )
        }
      </Loaded>
      {pager}
    </OperationPage>
  );
}

function FlowCard({ flow }: { flow: ScheduledFlow }): ReactNode {
  const { can } = useSession();
  const [dialog, setDialog] = useState<'skips' | 'backfill'>();
  const close = (): void => setDialog(undefined);
  const { name, schedules, last_skip: skip } = flow;
  return (
    <article className="card stack" aria-label={name}>
      <div className="row">
        <h2 className="grow clip">
          <Link to={href`/flows/${name}`}>{name}</Link>
        </h2>
        <Link className="button" to={href`/runs?flow=${name}`}>
          Runs
        </Link>
        {can('run') && <Button onClick={() => setDialog('backfill')}>Backfill</Button>}
      </div>
      {schedules.map((schedule, index) => (
        <Schedule key={index} {...schedule} />
      ))}
      {skip && (
        <Notice tone="warning">
          <span className="grow">
            Last skipped <Time at={skip.at} />. {reasonOf(skip)}
          </span>
          <Button onClick={() => setDialog('skips')}>All skips</Button>
        </Notice>
      )}
      {dialog === 'skips' && <SkipsDialog flow={name} onClose={close} />}
      {dialog === 'backfill' && <BackfillDialog flow={flow} onClose={close} />}
    </article>
  );
}

function Schedule({ cron, timezone, inputs, next }: FlowSchedule): ReactNode {
  return (
    <div className="schedule">
      <div>
        <strong className="mono">{cron}</strong>
        <p className="muted">{timezone}</p>
        {Object.keys(inputs).length > 0 && <code className="muted">{brief(inputs)}</code>}
      </div>
      {next.length === 0 ? (
        <p className="muted">It never fires again.</p>
      ) : (
        <div>
          <p className="hint">Next times</p>
          <ol className="ticks" aria-label="Next times">
            {next.map((at) => (
              <li key={at}>{timeIn(timezone, at)}</li>
            ))}
          </ol>
        </div>
      )}
    </div>
  );
}

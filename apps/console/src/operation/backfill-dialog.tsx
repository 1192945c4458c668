import { useState, type ReactNode } from 'react';
import type { ScheduledFlow } from '#libs/client';
import { counted, numeral } from '../runs/words.js';
import { useSession } from '../shell/session.js';
import { Field } from '../ui/field.js';
import { Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { ActionDialog } from './action-dialog.js';
import { timeIn } from './time-in.js';

export function BackfillDialog({
  flow: { name, schedules },
  onClose,
}: {
  flow: ScheduledFlow;
  onClose: () => void;
}): ReactNode {
  const { client } = useSession();
  const [range, setRange] = useState({ from: '', to: '' });
  const [listed, setListed] = useState<{ range: typeof range; ticks: string[] }>();
  // Only the range whose ticks are on show can be started.
  const ticks = listed?.range === range ? listed.ticks : undefined;
  const zone = schedules[0]!.timezone;

  async function preview(): Promise<void> {
    const reply = await client.flows.backfill(name, { ...range, dry_run: true });
    setListed({ range, ticks: reply.ticks.map(({ scheduled_at }) => scheduled_at) });
  }
  async function start(): Promise<void> {
    const reply = await client.flows.backfill(name, range);
    const started = reply.ticks.filter((tick) => tick.started).length;
    const others = reply.ticks.length - started;
    toast(
      `Started ${counted(started, 'run')}.${others > 0 ? ` ${numeral(others)} of the ticks had a run already.` : ''}`,
    );
  }
  const dateField = (label: string, end: keyof typeof range): ReactNode => (
    <Field label={label}>
      {(id) => (
        <input
          id={id}
          type="date"
          required
          min={end === 'to' ? range.from : undefined}
          max="9999-12-31"
          value={range[end]}
          onChange={({ target }) => setRange({ ...range, [end]: target.value })}
        />
      )}
    </Field>
  );
  return (
    <ActionDialog
      title={`Backfill ${name}`}
      verb={ticks?.length ? `Backfill ${counted(ticks.length, 'tick')}` : 'List the ticks'}
      act={ticks?.length ? start : preview}
      staysOpen={!ticks?.length}
      onClose={onClose}
    >
      <p>
        This starts a run for each past tick that has had none. Both days are included, in the schedule's time zone.
      </p>
      <div className="backfill-range">
        {dateField('From', 'from')}
        {dateField('To', 'to')}
      </div>
      {ticks && (
        <Notice tone="accent">
          {ticks.length === 0
            ? 'These days have no past tick.'
            : `${counted(ticks.length, 'tick')}, from ${timeIn(zone, ticks[0]!)} to ${timeIn(zone, ticks.at(-1)!)}.`}
        </Notice>
      )}
    </ActionDialog>
  );
}

import { Send } from 'lucide-react';
import { useState, type FormEvent, type ReactNode } from 'react';
import type { EddyClient } from '#libs/client';
import type { WaitingEntry } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { SchemaForm } from '../ui/schema-form.js';
import { Loaded } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { uniqueId } from '../unique-id.js';
import { ApprovalForm } from './approval-form.js';
import { Action, RunLink } from './parts.js';
import { SteadyList } from './steady-list.js';
import { useKept } from './use-kept.js';

const REFRESH_MS = 3000;

/** Shows the forms of what a run waits for. */
export function WaitingForms({ runId, entries }: { runId: string; entries: WaitingEntry[] }): ReactNode {
  return (
    <SteadyList items={entries} keyOf={({ key }) => key}>
      {(entry) => <WaitingForm runId={runId} entry={entry} />}
    </SteadyList>
  );
}

/** Shows a form that answers an approval or sends an event, for the run or one of its children. */
function WaitingForm({ runId, entry }: { runId: string; entry: WaitingEntry }): ReactNode {
  return (
    <div className="card waiting stack tight" data-tone="warning">
      <code className="muted clip">{entry.key}</code>
      {'handler' in entry && <p>Waits for a worker with the handler {entry.handler}.</p>}
      {'event' in entry && <EventForm runId={runId} entry={entry} />}
      {'prompt' in entry && <OwnApproval runId={runId} entry={entry} />}
    </div>
  );
}

function OwnApproval({ runId, entry }: { runId: string; entry: Extract<WaitingEntry, { prompt: string }> }): ReactNode {
  const query = useApi(['payload schema', runId, entry.key], (client) => schemaOf(client, runId, entry));
  const { deadline = null, approvers = [] } = entry;
  return (
    <Loaded query={query}>
      {(payload_schema) => <ApprovalForm approval={{ ...entry, run_id: runId, deadline, approvers, payload_schema }} />}
    </Loaded>
  );
}

/** Gives the run whose own execution this is, which is a child if the key has a path. */
async function ownerOf(client: EddyClient, runId: string, key: string): Promise<string> {
  for (const subflow of key.split('/').slice(0, -1)) runId = (await client.runs.step(runId, subflow)).child!;
  return runId;
}

async function schemaOf(client: EddyClient, runId: string, { key, node }: WaitingEntry): Promise<JsonObject | null> {
  const { plan } = await client.runs.source(await ownerOf(client, runId, key));
  const found = plan.nodes.find(({ id }) => id === node);
  return (found?.type === 'approval' && found.payload_schema) || null;
}

interface EventFormProps {
  runId: string;
  entry: Extract<WaitingEntry, { event: string }>;
}

/** Gives the wait that would take the event in place of this one, if there is such a wait. */
async function rivalOf(
  client: EddyClient,
  { runId, entry }: EventFormProps,
): Promise<{ run: string; key: string } | null> {
  const { run_id: run, key } = await client.eventReceiver({ event: entry.event, correlation: entry.correlation });
  if (run === null || key === null) return null;
  const isOwn = key === entry.key.split('/').at(-1) && run === (await ownerOf(client, runId, entry.key));
  return isOwn ? null : { run, key };
}

function EventForm(props: EventFormProps): ReactNode {
  const { runId, entry } = props;
  const { key, event, correlation } = entry;
  const { client } = useSession();
  const [data, setData, forget] = useKept(runId, key);
  const query = useApi(['rival', runId, key], (client) => rivalOf(client, props), { everyMs: REFRESH_MS });
  const rival = query.data;
  // The id stays until a reply has come, so that sending again after a lost reply makes no second event.
  const [id, setId] = useState(uniqueId);
  const [send, busy] = useAction(async () => {
    await client.emit({ event, correlation, data, id });
    setId(uniqueId());
    forget();
    toast(`${event} was sent`);
    await query.refetch();
  });
  function submit(submitted: FormEvent): void {
    submitted.preventDefault();
    send();
  }
  return (
    <form className="stack" onSubmit={submit}>
      <p className="long-text">
        The event <strong>{event}</strong> about <strong>{correlation}</strong>
      </p>
      <SchemaForm label="Data" schema={{}} value={data} onChange={setData} />
      <div className="row">
        <Action key={JSON.stringify([id, rival])} type="submit" icon={Send} busy={busy} disabled={query.isPending}>
          {rival ? 'Send it to the earlier wait' : 'Send the event'}
        </Action>
      </div>
      {rival && (
        <div role="status">
          <code>{rival.key}</code> has waited longer for this event, and will take it. It is in the run
          <RunLink id={rival.run} />
        </div>
      )}
    </form>
  );
}

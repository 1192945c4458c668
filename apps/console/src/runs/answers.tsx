import { Check, Send, X } from 'lucide-react';
import { useState, type FormEvent, type ReactNode } from 'react';
import type { Answer, Approval, EddyClient } from '#libs/client';
import type { WaitingEntry } from '#libs/engine';
import type { Json, JsonObject } from '#libs/json';
import { useSession } from '../shell/session.js';
import { useAction, useApi } from '../shell/queries.js';
import { defaultsOf, SchemaForm } from '../ui/schema-form.js';
import { Loaded } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { uniqueId } from '../unique-id.js';
import { Action, useRoleProblem } from './parts.js';
import { SteadyList } from './steady-list.js';
import { useKept } from './use-kept.js';

interface ApprovalFormProps {
  approval: Pick<Approval, 'run_id' | 'key' | 'prompt' | 'payload_schema'>;
  onAnswer?: () => void;
}

export function ApprovalForm({ approval, onAnswer }: ApprovalFormProps): ReactNode {
  const { run_id, key, prompt, payload_schema: schema } = approval;
  const { client } = useSession();
  const roleProblem = useRoleProblem('run');
  const [payload, setPayload, forget] = useKept(run_id, key, schema ? defaultsOf(schema) : undefined);
  const [isAnswered, setAnswered] = useState(false);
  const [answer, isSending] = useAction(async (decision: Answer['decision'], given: Json | undefined) => {
    await client.runs.answer(run_id, { key, decision, payload: given });
    setAnswered(true);
    forget();
    toast(`${key} was ${decision}`);
    onAnswer?.();
  });
  const busy = isSending || isAnswered;
  const approve = (): void => answer('approved', payload ?? (schema?.type === 'object' ? {} : undefined));
  return (
    <form className="stack" aria-label={`Answer ${key}`} onSubmit={sending(approve)}>
      <p className="long-text">{prompt}</p>
      {schema && <SchemaForm label="Answer" schema={schema} value={payload} onChange={setPayload} />}
      <div className="row">
        <Action type="submit" variant="primary" icon={Check} disabled={busy}>
          Approve
        </Action>
        {/* A rejection does not need the form, so its payload is sent only if the form is valid. */}
        <Action
          variant="danger"
          icon={X}
          disabled={busy}
          onClick={({ currentTarget }) => answer('rejected', currentTarget.form!.checkValidity() ? payload : undefined)}
        >
          Reject
        </Action>
      </div>
      {roleProblem && <p className="hint">{roleProblem}</p>}
    </form>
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

function OwnApproval({ runId, entry }: { runId: string; entry: WaitingEntry & { prompt: string } }): ReactNode {
  const query = useApi(['payload schema', runId, entry.key], (client) => schemaOf(client, runId, entry));
  return (
    <Loaded query={query}>
      {(payload_schema) => <ApprovalForm approval={{ ...entry, run_id: runId, payload_schema }} />}
    </Loaded>
  );
}

/** Shows the forms of what a run waits for. */
export function WaitingForms({ runId, entries }: { runId: string; entries: WaitingEntry[] }): ReactNode {
  return (
    <SteadyList items={entries} keyOf={({ key }) => key}>
      {(entry) => <WaitingForm runId={runId} entry={entry} />}
    </SteadyList>
  );
}

async function schemaOf(client: EddyClient, runId: string, { key, node }: WaitingEntry): Promise<JsonObject | null> {
  for (const subflow of key.split('/').slice(0, -1)) runId = (await client.runs.step(runId, subflow)).child!;
  const found = (await client.runs.source(runId)).plan.nodes.find(({ id }) => id === node);
  return (found?.type === 'approval' && found.payload_schema) || null;
}

interface EventFormProps {
  runId: string;
  entry: WaitingEntry & { event: string; correlation: string };
}

function EventForm({ runId, entry: { key, event, correlation } }: EventFormProps): ReactNode {
  const { client } = useSession();
  const [data, setData, forget] = useKept(runId, key);
  // The id stays until a reply has come, so that sending again after a lost reply makes no second event.
  const [id, setId] = useState(uniqueId);
  const [send, busy] = useAction(async () => {
    await client.emit({ event, correlation, data, id });
    setId(uniqueId());
    forget();
    toast(`${event} was sent`);
  });
  return (
    <form className="stack" onSubmit={sending(send)}>
      <p className="long-text">
        The event <strong>{event}</strong> about <strong>{correlation}</strong>
      </p>
      <SchemaForm label="Data" schema={{}} value={data} onChange={setData} />
      <div className="row">
        <Action key={id} type="submit" icon={Send} busy={busy}>
          Send the event
        </Action>
      </div>
      <p className="hint">If several runs wait for this, the one that has waited longest takes it.</p>
    </form>
  );
}

function sending(send: () => void): (event: FormEvent) => void {
  return (event) => {
    event.preventDefault();
    send();
  };
}

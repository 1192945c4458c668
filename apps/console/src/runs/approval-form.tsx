import './lists.css';
import { Check, X } from 'lucide-react';
import { useState, type FormEvent, type ReactNode } from 'react';
import type { Answer, Approval } from '#libs/client';
import { isJsonObject, type Json } from '#libs/json';
import { useSession } from '../shell/session.js';
import { useAction } from '../shell/queries.js';
import { withDefaults } from '../ui/json-schema.js';
import { misfitsOf, type Misfit } from '../ui/misfits.js';
import { SchemaForm } from '../ui/schema-form.js';
import { toast } from '../ui/toasts.js';
import { Action, useRoleProblem } from './parts.js';
import { useKept } from './use-kept.js';

interface ApprovalFormProps {
  approval: Omit<Approval, 'flow' | 'since'>;
  onAnswer?: () => void;
}

export function ApprovalForm({ approval, onAnswer }: ApprovalFormProps): ReactNode {
  const { run_id, key, prompt, deadline, approvers, payload_schema: schema } = approval;
  const { client } = useSession();
  const roleProblem = useRoleProblem('run');
  const [typed, setTyped, forget] = useKept(run_id, key, schema ? withDefaults(schema) : undefined);
  const payload = schema ? withDefaults(schema, typed) : undefined;
  const [isAnswered, setAnswered] = useState(false);
  const [refusal, setRefusal] = useState<{ decision: Answer['decision']; misfits: Misfit[] }>();
  const [answer, isSending] = useAction(async (decision: Answer['decision'], given: Json | undefined) => {
    try {
      await client.runs.answer(run_id, {
        key,
        decision,
        payload: given,
        partial: decision === 'rejected' || undefined,
      });
    } catch (error) {
      return setRefusal({ decision, misfits: misfitsOf(error) });
    }
    setAnswered(true);
    forget();
    toast(`${key} was ${decision}`);
    onAnswer?.();
  });
  const busy = isSending || isAnswered;
  function approve(event: FormEvent): void {
    event.preventDefault();
    answer('approved', payload ?? (schema?.type === 'object' ? {} : undefined));
  }
  function reject(form: HTMLFormElement): void {
    // A rejection needs no field, but what was typed wrongly would be lost without a word.
    const wrong = [...form.querySelectorAll<HTMLInputElement>(':is(input, textarea):invalid')];
    const mistyped = wrong.find(({ validity }) => !validity.valueMissing || validity.badInput);
    if (mistyped) mistyped.reportValidity();
    else answer('rejected', payload);
  }
  return (
    <form className="stack" aria-label={`Answer ${key} of ${run_id}`} onSubmit={approve}>
      <p className="long-text" tabIndex={0}>
        {prompt}
      </p>
      {schema && (
        <SchemaForm label="Answer" schema={schema} value={typed} misfits={refusal?.misfits} onChange={setTyped} />
      )}
      <div className="row wrap answer-buttons">
        <Action type="submit" variant="primary" icon={Check} disabled={busy}>
          Approve
        </Action>
        <Action variant="danger" icon={X} disabled={busy} onClick={({ currentTarget }) => reject(currentTarget.form!)}>
          Reject
        </Action>
        {refusal?.decision === 'rejected' && (
          <Action
            variant="danger"
            disabled={busy}
            onClick={() => answer('rejected', without(payload, refusal.misfits))}
          >
            Reject without what is marked
          </Action>
        )}
      </div>
      {deadline && (
        <p className="hint">
          Expires <time dateTime={deadline}>{new Date(deadline).toLocaleString()}</time>
        </p>
      )}
      {approvers.length > 0 && <p className="hint">For {approvers.join(' or ')}</p>}
      {roleProblem && <p className="hint">{roleProblem}</p>}
    </form>
  );
}

function without(payload: Json | undefined, misfits: Misfit[]): Json | undefined {
  const names = misfits.map(({ field }) => field);
  if (!isJsonObject(payload) || names.includes(undefined)) return undefined;
  return Object.fromEntries(Object.entries(payload).filter(([name]) => !names.includes(name)));
}

import { useState, type ReactNode } from 'react';
import type { FlowSummary } from '#libs/client';
import { href, Link, navigate } from '../shell/router.js';
import { Button, Segments } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Field, Hint } from '../ui/field.js';
import { Notice } from '../ui/states.js';

const FORMS = [
  { value: 'nested', text: 'Nested' },
  { value: 'graph', text: 'Graph' },
];

interface NewFlowProps {
  flows: FlowSummary[];
  /** These flows have a draft in the browser. */
  drafts: string[];
  onClose: () => void;
}

export function NewFlow({ flows, drafts, onClose }: NewFlowProps): ReactNode {
  const [name, setName] = useState('');
  const [form, setForm] = useState('nested');
  const flow = flows.find((other) => other.name === name);
  const holder = flow ? (flow.archived ? 'An archived flow' : 'A flow') : drafts.includes(name) && 'A draft';
  const create = (
    <Button type="submit" variant="primary" disabled={!!holder}>
      Create
    </Button>
  );
  return (
    <Dialog
      title="New flow"
      onClose={onClose}
      onSubmit={() => navigate(href`/flows/${name}?new=${form}`)}
      actions={create}
    >
      <Field label="Name" hint="Letters, digits, `-`, `_` and `.`, such as `nightly-sync`.">
        {(id) => <input id={id} required pattern="\w[\w.\-]*" onChange={(event) => setName(event.target.value)} />}
      </Field>
      {holder && (
        <Notice tone="warning">
          <span className="grow">{holder} has this name already.</span>
          <Link to={href`/flows/${name}`}>Open it</Link>
        </Notice>
      )}
      <div className="field">
        <div className="row">
          <Segments label="Form" options={FORMS} value={form} onChange={setForm} />
        </div>
        <Hint text="A nested flow runs from top to bottom, and can become a graph later. A graph can also have cycles and data edges." />
      </div>
    </Dialog>
  );
}

import { Copy } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { ApiKey, NewApiKey, Role } from '#libs/client';
import { Action } from '../runs/parts.js';
import { useAction } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Field } from '../ui/field.js';
import { Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { ActionDialog } from './action-dialog.js';

const ROLES: Record<Role, string> = {
  read: 'Reads flows, runs and variables.',
  run: 'Also starts and steers runs, and answers approvals.',
  admin: 'Also commits flows, and manages variables, secrets and keys.',
  worker: 'Only runs steps, as a worker.',
};

interface NewKeyProps {
  keys: ApiKey[];
  onMade: (key: NewApiKey) => void;
  onClose: () => void;
}

export function NewKeyDialog({ keys, onMade, onClose }: NewKeyProps): ReactNode {
  const { client } = useSession();
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role>('read');
  const [handlers, setHandlers] = useState('');
  const names = role === 'worker' ? handlers.match(/[^\s,]+/g) : null;
  const isTaken = keys.some((key) => key.name === name.trim());
  return (
    <ActionDialog
      title="New key"
      verb={isTaken ? 'Make another key' : 'Make the key'}
      act={() => client.keys.create(name.trim(), role, { handlers: names ?? undefined }).then(onMade)}
      onClose={onClose}
    >
      <Field label="Name" hint="It is shown as who committed a flow or answered an approval.">
        {(id) => <input id={id} required maxLength={200} onChange={({ target }) => setName(target.value)} />}
      </Field>
      <Field label="Role" hint={ROLES[role]}>
        {(id) => (
          <select id={id} value={role} onChange={({ target }) => setRole(target.value as Role)}>
            {Object.keys(ROLES).map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        )}
      </Field>
      {role === 'worker' && (
        <Field label="Handlers" hint="Names such as `charge, refund`. With none, the key may run every handler.">
          {(id) => <input id={id} value={handlers} onChange={({ target }) => setHandlers(target.value)} />}
        </Field>
      )}
      {isTaken && <Notice tone="warning">A key with this name exists already.</Notice>}
    </ActionDialog>
  );
}

export function MadeKeyDialog({ made: { name, key }, onClose }: { made: NewApiKey; onClose: () => void }): ReactNode {
  const [copy] = useAction(() => navigator.clipboard.writeText(key).then(() => toast('Copied')));
  const actions = (
    <>
      {isSecureContext && (
        <Button icon={Copy} onClick={copy}>
          Copy
        </Button>
      )}
      <Action variant="primary" onClick={onClose}>
        I have kept it
      </Action>
    </>
  );
  return (
    <Dialog title={`The key ${name}`} actions={actions} onClose={onClose}>
      <Notice tone="warning">Keep this key now. It cannot be shown again.</Notice>
      <code className="new-key">{key}</code>
    </Dialog>
  );
}

import { LockKeyhole, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useApi } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button, IconButton } from '../ui/button.js';
import { DataTable } from '../ui/data-table.js';
import { Field } from '../ui/field.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { ActionDialog } from './action-dialog.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';
import { NameField } from './parts.js';

export default function SecretsPage(): ReactNode {
  return (
    <OperationPage title="Secrets">
      <Secrets />
    </OperationPage>
  );
}

function Secrets(): ReactNode {
  const { client } = useSession();
  const query = useApi(['secrets'], (client) => client.secrets.list(), { everyMs: REFRESH_MS });
  const [editing, setEditing] = useState<{ name?: string }>();
  const [deleting, setDeleting] = useState<string>();
  const add = (
    <Button variant="primary" icon={Plus} disabled={!query.data} onClick={() => setEditing({})}>
      New secret
    </Button>
  );
  return (
    <>
      <Lead control={add}>
        Flows read these with <code>secret('NAME')</code>. Nobody can see a value once it is stored.
      </Lead>
      <Loaded query={query}>
        {({ names, from_environment: given = [] }) =>
          names.length === 0 ? (
            <Empty icon={LockKeyhole} title="There are no secrets" />
          ) : (
            <DataTable
              label="Secrets"
              rows={names}
              keyOf={(name) => name}
              columns={{
                Name: (name) => <strong className="mono">{name}</strong>,
                Kept: (name) => (given.includes(name) ? "In the server's environment" : 'Encrypted in the store'),
              }}
              actions={(name) => (
                <>
                  <IconButton icon={Pencil} label={`Replace ${name}`} onClick={() => setEditing({ name })} />
                  <IconButton
                    icon={Trash2}
                    label={`Delete ${name}`}
                    disabled={given.includes(name)}
                    onClick={() => setDeleting(name)}
                  />
                </>
              )}
            />
          )
        }
      </Loaded>
      {editing && query.data && (
        <SecretDialog {...editing} names={query.data.names} onClose={() => setEditing(undefined)} />
      )}
      {deleting !== undefined && (
        <ActionDialog
          title={`Delete ${deleting}?`}
          verb="Delete the secret"
          isFinal
          act={() => client.secrets.delete(deleting).then(() => toast(`Deleted ${deleting}`))}
          onClose={() => setDeleting(undefined)}
        >
          <p>Its value cannot be brought back. Steps and webhooks that need it will fail.</p>
        </ActionDialog>
      )}
    </>
  );
}

function SecretDialog({
  name: given,
  names,
  onClose,
}: {
  name?: string;
  names: string[];
  onClose: () => void;
}): ReactNode {
  const { client } = useSession();
  const [name, setName] = useState(given ?? '');
  const [value, setValue] = useState('');
  const replaces = names.includes(name);
  return (
    <ActionDialog
      title={given ? `Replace ${given}` : 'New secret'}
      verb={replaces ? 'Replace its value' : 'Store the secret'}
      isFinal={replaces}
      act={() => client.secrets.set(name, value).then(() => toast(`Stored ${name}`))}
      onClose={onClose}
    >
      {!given && <NameField name={name} onChange={setName} />}
      {/* A password field would drop the line breaks of a certificate. */}
      <Field label="Value" hint="It is stored exactly as given, with any line breaks.">
        {(id) => (
          <textarea
            id={id}
            className="mono concealed"
            required
            rows={3}
            spellCheck={false}
            autoComplete="off"
            autoCapitalize="off"
            autoCorrect="off"
            onChange={({ target }) => setValue(target.value)}
          />
        )}
      </Field>
      {replaces && <Notice tone="warning">{name} has a value already, which this replaces.</Notice>}
    </ActionDialog>
  );
}

import { Pencil, Plus, Trash2, Variable } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Json, JsonObject } from '#libs/json';
import { useApi } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button, IconButton } from '../ui/button.js';
import { DataInput } from '../ui/data-input.js';
import { DataTable } from '../ui/data-table.js';
import { Field } from '../ui/field.js';
import { JsonView } from '../ui/json-view.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { toast } from '../ui/toasts.js';
import { ActionDialog } from './action-dialog.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';
import { NameField } from './parts.js';

const MASK = '***';
const QUOTED_BIG_INTEGER = /"-?\d{16,}"/;

export default function VariablesPage(): ReactNode {
  const { client, can } = useSession();
  const query = useApi(['vars'], (client) => client.vars.all(), { everyMs: REFRESH_MS });
  const [editing, setEditing] = useState<{ name?: string }>();
  const [deleting, setDeleting] = useState<string>();
  const add = (
    <Button variant="primary" icon={Plus} disabled={!query.data} onClick={() => setEditing({})}>
      New variable
    </Button>
  );
  const actions = (name: string): ReactNode => (
    <>
      <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEditing({ name })} />
      <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => setDeleting(name)} />
    </>
  );
  return (
    <OperationPage title="Variables">
      <Lead control={can('admin') && add}>
        Every flow can read these as <code>vars.NAME</code>.
      </Lead>
      <Loaded query={query}>
        {(all) =>
          Object.keys(all).length === 0 ? (
            <Empty icon={Variable} title="There are no shared variables" />
          ) : (
            <DataTable
              label="Variables"
              rows={Object.keys(all).sort()}
              keyOf={(name) => name}
              columns={{
                Name: (name) => <strong className="mono">{name}</strong>,
                Value: (name) => <JsonView value={all[name]} depth={1} />,
              }}
              actions={can('admin') ? actions : undefined}
            />
          )
        }
      </Loaded>
      {editing && query.data && <VariableDialog {...editing} all={query.data} onClose={() => setEditing(undefined)} />}
      {deleting !== undefined && (
        <ActionDialog
          title={`Delete ${deleting}?`}
          verb="Delete the variable"
          isFinal
          act={() => client.vars.delete(deleting).then(() => toast(`Deleted ${deleting}`))}
          onClose={() => setDeleting(undefined)}
        >
          <p>Its value cannot be brought back.</p>
        </ActionDialog>
      )}
    </OperationPage>
  );
}

function VariableDialog({
  name: given,
  all,
  onClose,
}: {
  name?: string;
  all: JsonObject;
  onClose: () => void;
}): ReactNode {
  const { client } = useSession();
  const [name, setName] = useState(given ?? '');
  const stored = Object.hasOwn(all, name) ? all[name] : undefined;
  const [value, setValue] = useState<Json | undefined>(stored);
  const [opened] = useState(JSON.stringify(stored));
  const overwrites = JSON.stringify(stored) !== opened;
  // The server gives neither a masked value nor a big integer as it is stored.
  const typed = JSON.stringify(value) ?? '';
  const keepsMask = opened?.includes(MASK) && typed.includes(MASK);
  const hasQuotedInteger = QUOTED_BIG_INTEGER.test(opened ?? '');
  return (
    <ActionDialog
      title={given ? `Edit ${given}` : 'New variable'}
      verb={overwrites ? 'Replace its value' : 'Save'}
      isFinal={overwrites}
      disabled={keepsMask}
      act={() => client.vars.set(name, value).then(() => toast(`Saved ${name}`))}
      onClose={onClose}
    >
      {!given && <NameField name={name} onChange={setName} />}
      <Field label="Value" hint="YAML or JSON: `3` is a number, and `'3'` is text.">
        {(id) => <DataInput id={id} required value={value} onChange={setValue} />}
      </Field>
      {overwrites && (
        <Notice tone="warning">{given ? `${name} has changed since you began.` : `${name} exists already.`}</Notice>
      )}
      {keepsMask && <Notice tone="warning">{MASK} stands for a masked value. Put the real value in its place.</Notice>}
      {hasQuotedInteger && (
        <Notice tone="warning">A very large integer is shown in quotes. Remove them to save it as a number.</Notice>
      )}
    </ActionDialog>
  );
}

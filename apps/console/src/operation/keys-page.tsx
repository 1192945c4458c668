import { Plus } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { ApiKey, NewApiKey } from '#libs/client';
import { useApi } from '../shell/queries.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { DataTable } from '../ui/data-table.js';
import { Badge, Loaded, Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { toast } from '../ui/toasts.js';
import { ActionDialog } from './action-dialog.js';
import { MadeKeyDialog, NewKeyDialog } from './new-key.js';
import { Lead, OperationPage, REFRESH_MS } from './operation-page.js';

export default function KeysPage(): ReactNode {
  return (
    <OperationPage title="Keys">
      <Keys />
    </OperationPage>
  );
}

function Keys(): ReactNode {
  const { client, identity } = useSession();
  const query = useApi(['keys'], (client) => client.keys.list(), { everyMs: REFRESH_MS });
  const [isMaking, setMaking] = useState(false);
  const [made, setMade] = useState<NewApiKey>();
  const [revoking, setRevoking] = useState<ApiKey>();
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setMaking(true)}>
      New key
    </Button>
  );
  return (
    <>
      <Lead control={add}>
        The API keys of the organisation <strong>{identity.organisation}</strong>.
      </Lead>
      <Loaded query={query}>
        {({ items }) => (
          <DataTable
            label="Keys"
            rows={items}
            keyOf={({ id }) => id}
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Role: ({ role, handlers }) => (
                <>
                  <Badge>{role}</Badge> {handlers && <span className="hint">only {handlers.join(', ')}</span>}
                </>
              ),
              Made: ({ created_at }) => <Time at={created_at} />,
              Id: ({ id }) => <code className="muted">{id}</code>,
            }}
            actions={(key) => (
              <Button variant="danger" aria-label={`Revoke ${key.name}`} onClick={() => setRevoking(key)}>
                Revoke
              </Button>
            )}
          />
        )}
      </Loaded>
      {isMaking && <NewKeyDialog keys={query.data?.items ?? []} onMade={setMade} onClose={() => setMaking(false)} />}
      {made && !isMaking && <MadeKeyDialog made={made} onClose={() => setMade(undefined)} />}
      {revoking && (
        <ActionDialog
          title={`Revoke ${revoking.name}?`}
          verb="Revoke the key"
          isFinal
          act={() => client.keys.revoke(revoking.id).then(() => toast(`Revoked ${revoking.name}`))}
          onClose={() => setRevoking(undefined)}
        >
          <p>Whatever uses this key stops working at once. A revoked key cannot be brought back.</p>
          {revoking.name === identity.name && revoking.role === identity.role && (
            <Notice tone="warning">You are signed in with a key of this name. Revoking that key signs you out.</Notice>
          )}
        </ActionDialog>
      )}
    </>
  );
}

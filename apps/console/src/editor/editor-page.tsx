import '../styles/editor.css';
import { ReactFlowProvider } from '@xyflow/react';
import type { ReactNode } from 'react';
import { stringify } from 'yaml';
import type { EddyClient } from '#libs/client';
import { allFlows } from '../flows/all-flows.js';
import { useSearchParams, useTitle, type PageProps } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useApi } from '../shell/queries.js';
import { Loaded } from '../ui/states.js';
import { loadDraft, type Draft } from './drafts.js';
import { Editor, type EditorProps } from './editor.js';
import { sourceOf } from './use-working-copy.js';

export default function EditorPage({ params }: PageProps): ReactNode {
  const name = params.name!;
  const { identity, can } = useSession();
  const mayBeNew = useSearchParams().has('new');
  useTitle(name);
  const query = useApi(['editor', name], (client) =>
    open(client, name, can('admin') ? loadDraft(identity.organisation, name) : undefined, mayBeNew),
  );
  return (
    <ReactFlowProvider>
      <Loaded query={query}>{(opened) => <Editor {...opened} />}</Loaded>
    </ReactFlowProvider>
  );
}

async function open(
  client: EddyClient,
  name: string,
  draft: Draft | undefined,
  mayBeNew: boolean,
): Promise<EditorProps> {
  const [handlers, summaries] = await Promise.all([client.handlers(), allFlows(client)]);
  const flows = summaries.map((flow) => flow.name);
  const isNew = draft ? draft.base === 0 : mayBeNew && !flows.includes(name);
  const base = isNew ? undefined : await client.flows.get(name, draft?.base);
  const text =
    draft?.text ?? (base ? sourceOf(base) : stringify({ name, nodes: [{ id: 'start', type: 'start' }], edges: [] }));
  return { name, first: { base, text }, catalogue: { handlers, flows } };
}

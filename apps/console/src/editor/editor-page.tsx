import '../styles/editor.css';
import { ReactFlowProvider } from '@xyflow/react';
import type { ReactNode } from 'react';
import { stringify } from 'yaml';
import type { EddyClient } from '#libs/client';
import { everyFlow } from '../flows/all-flows.js';
import { useSearchParams, useTitle, type PageProps } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useApi } from '../shell/queries.js';
import { Loaded } from '../ui/states.js';
import { Drafts } from './drafts.js';
import { Editor, type EditorProps } from './editor.js';
import { sourceOf } from './use-working-copy.js';

export default function EditorPage({ params }: PageProps): ReactNode {
  const name = params.name!;
  const { identity, can } = useSession();
  const form = useSearchParams().get('new');
  useTitle(name);
  const query = useApi(['editor', name], (client) =>
    open(client, name, new Drafts(identity.organisation, name), can('admin'), form),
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
  drafts: Drafts,
  mayCommit: boolean,
  /** The flow may be new, and then begins in this form. */
  form: string | null,
): Promise<EditorProps> {
  const [handlers, summaries] = await Promise.all([client.handlers(), everyFlow(client)]);
  const flows = summaries.flatMap((flow) => (flow.archived ? [] : flow.name));
  const exists = summaries.some((flow) => flow.name === name);
  // A flow that was never committed is nothing but its drafts.
  const unborn = exists ? undefined : drafts.others().find(({ base }) => base === 0);
  const draft = mayCommit ? (drafts.own() ?? unborn) : undefined;
  const isNew = draft ? draft.base === 0 : form !== null && !exists;
  const base = isNew ? undefined : await client.flows.get(name, draft?.base);
  const empty = form === 'graph' ? { nodes: [{ id: 'start', type: 'start' }], edges: [] } : { do: [] };
  const text = draft?.text ?? (base ? sourceOf(base) : stringify({ name, ...empty }));
  return { name, first: { base, text }, drafts, catalogue: { handlers, flows } };
}

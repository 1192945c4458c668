import { useState, type ReactNode } from 'react';
import type { FlowVersion } from '#libs/client';
import { allPages } from '../../flows/all-flows.js';
import { navigate } from '../../shell/router.js';
import { useSession } from '../../shell/session.js';
import { useApi } from '../../shell/queries.js';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Loaded } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { sourceOf, type WorkingCopy } from '../use-working-copy.js';
import { Differences } from './differences.js';

/** This number stands for the working copy among the versions. Version 0 stands for an empty text. */
const DRAFT = -1;

export function VersionsDialog({ copy, onClose }: { copy: WorkingCopy; onClose: () => void }): ReactNode {
  const { can } = useSession();
  const { name, text, base, isChanged, history } = copy;
  const current = base?.version ?? 0;
  const [[from, to], setPair] = useState(isChanged ? [current, DRAFT] : [current - 1, current]);
  const versions = useApi(['versions', name], async (client) =>
    base ? allPages((cursor) => client.flows.versions(name, { cursor })) : [],
  );
  const texts = useApi(['texts', name, from, to], (client) =>
    Promise.all(
      [from, to].map(async (version) =>
        version === DRAFT ? text : version === 0 ? '' : sourceOf(await client.flows.get(name, version)),
      ),
    ),
  );

  function take(source: string): void {
    history.record(source);
    onClose();
  }
  function discard(): void {
    if (base) return take(sourceOf(base));
    copy.drafts.save(undefined);
    navigate('/flows');
  }
  const actions =
    to === DRAFT ? (
      <Button variant="danger" onClick={discard}>
        {base ? 'Discard the changes' : 'Discard this flow'}
      </Button>
    ) : (
      <Button
        disabled={texts.isFetching || !texts.data || texts.data[1] === text}
        onClick={() => take(texts.data![1]!)}
      >
        Restore v{to} in the editor
      </Button>
    );

  function body(list: FlowVersion[]): ReactNode {
    const sorted = list.toSorted((a, b) => b.version - a.version);
    const title = (
      <>
        {to === DRAFT ? 'The uncommitted text' : `v${to}`} compared with
        <select aria-label="Compare with" value={from} onChange={(event) => setPair([Number(event.target.value), to])}>
          {sorted.map(({ version }) => (
            <option key={version} value={version}>
              v{version}
            </option>
          ))}
          <option value={0}>nothing</option>
        </select>
      </>
    );
    return (
      <div className="side-by-side versions">
        <div className="choices">
          {isChanged && (
            <button type="button" aria-current={to === DRAFT} onClick={() => setPair([current, DRAFT])}>
              <strong>Uncommitted changes</strong>
            </button>
          )}
          {sorted.map(({ version, committed_at, committed_by }) => (
            <button
              key={version}
              type="button"
              aria-current={to === version}
              onClick={() => setPair([version - 1, version])}
            >
              <strong>v{version}</strong>
              <span className="muted clip">
                <Time at={committed_at} /> by {committed_by}
              </span>
            </button>
          ))}
        </div>
        <Loaded query={texts}>
          {([before, after]) => <Differences title={title} before={before!} after={after!} />}
        </Loaded>
      </div>
    );
  }
  return (
    <Dialog wide title={`Versions of ${name}`} actions={can('admin') && actions} onClose={onClose}>
      <Loaded query={versions}>{body}</Loaded>
    </Dialog>
  );
}

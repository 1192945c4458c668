import {
  Activity,
  Code,
  Flame,
  GitCommitHorizontal,
  History,
  Keyboard,
  Play,
  Redo2,
  Settings2,
  Undo2,
} from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { useApi } from '../shell/queries.js';
import { Button, IconButton } from '../ui/button.js';
import { Badge, Notice } from '../ui/states.js';
import type { Problem } from './checking.js';
import { CommitDialog } from './dialogs/commit-dialog.js';
import { KeysDialog } from './dialogs/keys-dialog.js';
import { RunDialog } from './dialogs/run-dialog.js';
import { VersionsDialog } from './dialogs/versions-dialog.js';
import { useEditing } from './editing.js';
import { useKeys } from './keys.js';
import { sourceOf, type WorkingCopy } from './use-working-copy.js';

/** The side panel shows the YAML or the settings. When this is undefined, it shows the selected node. */
export type Side = 'yaml' | 'settings' | undefined;

interface ToolbarProps {
  copy: WorkingCopy;
  side: Side;
  onSide: (side: Side) => void;
  onProblem: (problem: Problem) => void;
}

const WATCH_MS = 15_000;

export function Toolbar({ copy, side, onSide, onProblem }: ToolbarProps): ReactNode {
  const { can } = useSession();
  const { outline } = useEditing();
  const { name, history, base, isChanged } = copy;
  const [dialog, setDialog] = useState<'commit' | 'commit and run' | 'run' | 'versions' | 'keys'>();
  const close = (): void => setDialog(undefined);
  const { data: latest } = useApi(
    ['newest', name, base?.version],
    async (client) => (base ? client.flows.get(name) : null),
    { everyMs: WATCH_MS },
  );
  const newer = latest && base && latest.version > base.version ? latest : undefined;

  const commit = can('admin') && isChanged && (() => setDialog('commit'));
  const run = can('run') && (() => setDialog(isChanged ? 'commit and run' : 'run'));
  useKeys(
    { 'mod+z': history.undo, 'mod+shift+z': history.redo, 'mod+y': history.redo, 'mod+s': commit || close },
    { anywhere: true },
  );
  useKeys({ r: run, '?': () => setDialog('keys') });
  const toggle = (own: Side): object => ({
    'aria-pressed': side === own,
    onClick: () => onSide(side === own ? undefined : own),
  });

  return (
    <>
      <header className="toolbar editor-toolbar">
        <Link to="/flows">Flows</Link>
        <span className="muted">/</span>
        <h1 className="clip">{name}</h1>
        {base && <Badge>v{base.version}</Badge>}
        {base?.archived && <Badge>Archived</Badge>}
        {isChanged && <Badge tone="warning">{base ? 'Uncommitted changes' : 'Not committed yet'}</Badge>}
        {!can('admin') && <Badge>Read only</Badge>}
        <span className="grow" />
        {can('admin') && (
          <>
            <IconButton icon={Undo2} label="Undo" disabled={!history.canUndo} onClick={history.undo} />
            <IconButton icon={Redo2} label="Redo" disabled={!history.canRedo} onClick={history.redo} />
          </>
        )}
        <IconButton icon={Keyboard} label="Keys" onClick={() => setDialog('keys')} />
        <hr />
        <Button variant="quiet" icon={Code} {...toggle('yaml')}>
          YAML
        </Button>
        {outline.kind !== 'pipeline' && (
          <Button variant="quiet" icon={Settings2} {...toggle('settings')}>
            Settings
          </Button>
        )}
        <Button variant="quiet" icon={History} onClick={() => setDialog('versions')}>
          Versions
        </Button>
        {base && (
          <Link className="button" data-variant="quiet" to={href`/runs?flow=${name}`}>
            <Activity size={15} />
            Runs
          </Link>
        )}
        {base && (
          <Link className="button" data-variant="quiet" to={href`/flows/${name}/heat`}>
            <Flame size={15} />
            Heat map
          </Link>
        )}
        <hr />
        {can('admin') && (
          <Button icon={GitCommitHorizontal} disabled={!commit} onClick={commit || undefined}>
            Commit
          </Button>
        )}
        <Button
          variant="primary"
          icon={Play}
          disabled={!run}
          title={run ? undefined : 'This key may only read'}
          onClick={run || undefined}
        >
          Run
        </Button>
      </header>
      {newer && (
        <Notice tone="warning">
          <span className="grow">
            {newer.committed_by} has committed v{newer.version} since you opened v{base!.version}.
          </span>
          <Button onClick={commit || (() => history.rebase(newer, sourceOf(newer)))}>
            {commit ? 'Compare' : 'Open it'}
          </Button>
        </Notice>
      )}
      {(dialog === 'commit' || dialog === 'commit and run') && (
        <CommitDialog
          copy={copy}
          newer={newer}
          onRun={dialog === 'commit and run' ? () => setDialog('run') : undefined}
          onProblem={onProblem}
          onClose={close}
        />
      )}
      {dialog === 'run' && <RunDialog flow={base!} onClose={close} />}
      {dialog === 'versions' && <VersionsDialog copy={copy} onClose={close} />}
      {dialog === 'keys' && <KeysDialog onClose={close} />}
    </>
  );
}

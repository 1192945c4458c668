import './operation.css';
import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Role } from '#libs/client';
import { useRoleProblem } from '../runs/parts.js';
import { Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';

export const REFRESH_MS = 3000;

const TABS = {
  Workers: { path: '/operation', role: 'read' },
  Limits: { path: '/operation/limits', role: 'read' },
  Schedules: { path: '/operation/schedules', role: 'read' },
  Variables: { path: '/operation/variables', role: 'read' },
  Secrets: { path: '/operation/secrets', role: 'admin' },
  Keys: { path: '/operation/keys', role: 'admin' },
  'Who did what': { path: '/operation/audit', role: 'admin' },
} satisfies Record<string, { path: string; role: Role }>;

/** The children are not rendered for a key that lacks the tab's role, so they make no call that would be refused. */
export function OperationPage({ title, children }: { title: keyof typeof TABS; children: ReactNode }): ReactNode {
  const { can } = useSession();
  const roleProblem = useRoleProblem(TABS[title].role);
  const tabs = (
    <nav className="operation-tabs" aria-label="Operation">
      {Object.entries(TABS).map(
        ([name, { path, role }]) =>
          can(role) && (
            <Link key={name} to={path} aria-current={name === title ? 'page' : undefined}>
              {name}
            </Link>
          ),
      )}
    </nav>
  );
  return (
    <Page title={title} tabs={tabs}>
      {roleProblem ? (
        <Empty icon={Lock} title="Your key cannot open this page">
          <p>{roleProblem}</p>
        </Empty>
      ) : (
        children
      )}
    </Page>
  );
}

/** Says what a page lists, beside the control that adds to the list or narrows it. */
export function Lead({ children, control }: { children: ReactNode; control?: ReactNode }): ReactNode {
  return (
    <div className="row spread lead">
      <p className="muted">{children}</p>
      {control}
    </div>
  );
}

import { Activity, Compass, Inbox, LogOut, Workflow } from 'lucide-react';
import { Component, Suspense, type ReactNode } from 'react';
import { ROUTES } from '../routes.js';
import { IconButton } from '../ui/button.js';
import { Empty, ErrorState, Loading } from '../ui/states.js';
import { Toasts } from '../ui/toasts.js';
import { Link, matchRoute, useAddress } from './router.js';
import { session, signOut, type Session } from './session.js';
import { SignIn } from './sign-in.js';
import { useSignal } from './signal.js';
import { ThemeSwitch } from './theme.js';

const SECTIONS = [
  { name: 'Flows', path: 'flows', icon: Workflow },
  { name: 'Runs', path: 'runs', icon: Activity },
  { name: 'Approvals', path: 'approvals', icon: Inbox },
];

export function App(): ReactNode {
  const current = useSignal(session);
  return (
    <>
      {current ? <Shell {...current} /> : <SignIn />}
      <Toasts />
    </>
  );
}

function Shell({ identity }: Session): ReactNode {
  const { pathname } = useAddress();
  const route = matchRoute(ROUTES, pathname);
  const section = pathname.split('/')[1] || 'flows';
  return (
    <div className="shell">
      <nav className="rail" aria-label="Main">
        <img src="/favicon.svg" alt="Eddy" width={28} height={28} />
        {SECTIONS.map(({ name, path, icon: Icon }) => (
          <Link key={path} to={`/${path}`} aria-current={path === section ? 'page' : undefined}>
            <Icon size={18} />
            {name}
          </Link>
        ))}
        <span className="grow" />
        <ThemeSwitch />
        <IconButton icon={LogOut} label="Sign out" onClick={signOut} />
        <small title={`The key ${identity.name} of ${identity.organisation}`}>{identity.role}</small>
      </nav>
      <main>
        <Boundary key={pathname}>
          <Suspense fallback={<Loading />}>
            {route ? (
              <route.page params={route.params} />
            ) : (
              <Empty icon={Compass} title="There is no such page">
                <Link to="/flows">Go to the flows</Link>
              </Empty>
            )}
          </Suspense>
        </Boundary>
      </main>
    </div>
  );
}

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <ErrorState error={error} retry={() => location.reload()} /> : this.props.children;
  }
}

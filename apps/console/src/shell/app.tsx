import { QueryClientProvider } from '@tanstack/react-query';
import { Activity, Compass, Inbox, LogOut, Workflow } from 'lucide-react';
import { Component, Suspense, type ReactNode } from 'react';
import { Route, Switch } from 'wouter';
import { usePathname } from 'wouter/use-browser-location';
import { ROUTES } from '../routes.js';
import { IconButton } from '../ui/button.js';
import { Empty, ErrorState, Loading } from '../ui/states.js';
import { Toasts } from '../ui/toasts.js';
import { queryClient } from './queries.js';
import { Link } from './router.js';
import { session, signOut, type Session } from './session.js';
import { SignIn } from './sign-in.js';
import { useSignal } from './signal.js';
import { StaleNotice } from './stale-notice.js';
import { ThemeSwitch } from './theme.js';

const SECTIONS = [
  { name: 'Flows', path: 'flows', icon: Workflow },
  { name: 'Runs', path: 'runs', icon: Activity },
  { name: 'Approvals', path: 'approvals', icon: Inbox },
];

export function App(): ReactNode {
  const current = useSignal(session);
  return (
    <QueryClientProvider client={queryClient}>
      {current ? <Shell {...current} /> : <SignIn />}
      <Toasts />
    </QueryClientProvider>
  );
}

function Shell({ identity }: Session): ReactNode {
  const pathname = usePathname();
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
            <Switch location={pathname}>
              {ROUTES.map(({ path, page: Page }) => (
                <Route key={path} path={path}>
                  {(params) => <Page params={decoded(params)} />}
                </Route>
              ))}
              <Route>
                <Empty icon={Compass} title="There is no such page">
                  <Link to="/flows">Go to the flows</Link>
                </Empty>
              </Route>
            </Switch>
          </Suspense>
        </Boundary>
      </main>
      <StaleNotice />
    </div>
  );
}

function decoded(params: object): Record<string, string> {
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, decodeURIComponent(String(value))]));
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

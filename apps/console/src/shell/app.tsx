import { QueryClientProvider } from '@tanstack/react-query';
import { Compass } from 'lucide-react';
import { Component, Suspense, type ReactNode } from 'react';
import { Route, Switch } from 'wouter';
import { usePathname } from 'wouter/use-browser-location';
import { ROUTES } from '../routes.js';
import { Page } from '../ui/page.js';
import { Empty, ErrorState, Loading } from '../ui/states.js';
import { Toasts } from '../ui/toasts.js';
import { queryClient } from './queries.js';
import { Rail } from './rail.js';
import { Link } from './router.js';
import { session } from './session.js';
import { SignIn } from './sign-in.js';
import { useSignal } from './signal.js';
import { StaleNotice } from './stale-notice.js';

export function App(): ReactNode {
  const current = useSignal(session);
  return (
    <QueryClientProvider client={queryClient}>
      {current ? <Shell /> : <SignIn />}
      <Toasts />
    </QueryClientProvider>
  );
}

function Shell(): ReactNode {
  const pathname = usePathname();
  return (
    <div className="shell">
      <Rail pathname={pathname} />
      <main>
        <Boundary key={pathname}>
          <Suspense fallback={<Loading />}>
            <Switch location={pathname}>
              {ROUTES.map(({ path, page: Shown }) => (
                <Route key={path} path={path}>
                  {(params) => <Shown params={decoded(params)} />}
                </Route>
              ))}
              <Route>
                <Page title="Not found">
                  <Empty icon={Compass} title="There is no such page">
                    <Link to="/flows">Go to the flows</Link>
                  </Empty>
                </Page>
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

import { Activity, House, Inbox, LogOut, SlidersHorizontal, Workflow } from 'lucide-react';
import type { ReactNode } from 'react';
import { IconButton } from '../ui/button.js';
import { Link } from './router.js';
import { signOut, useSession } from './session.js';
import { ThemeSwitch } from './theme.js';

const SECTIONS = [
  { name: 'Home', path: '', icon: House },
  { name: 'Flows', path: 'flows', icon: Workflow },
  { name: 'Runs', path: 'runs', icon: Activity },
  { name: 'Approvals', path: 'approvals', icon: Inbox },
  { name: 'Operation', path: 'operation', icon: SlidersHorizontal },
];

/** The rail stands beside the page, or under it on a phone. */
export function Rail({ pathname }: { pathname: string }): ReactNode {
  const { identity } = useSession();
  const section = pathname.split('/')[1];
  return (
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
  );
}

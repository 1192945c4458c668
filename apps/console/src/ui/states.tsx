import { CircleAlert, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Query } from '../shell/queries.js';
import { Button } from './button.js';
import type { Tone } from './tone.js';

export function Loading(): ReactNode {
  return (
    <div className="state loading" role="status" aria-label="Loading">
      <LoaderCircle size={22} className="spin" />
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="state">
      <Icon size={28} strokeWidth={1.5} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function ErrorState({ error, retry }: { error: Error; retry: () => void }): ReactNode {
  return (
    <Empty icon={CircleAlert} title="This could not be shown">
      <p role="alert">{error.message}</p>
      <Button onClick={retry}>Try again</Button>
    </Empty>
  );
}

/** Shows a query's data, or its loading or error state. A refresh that fails leaves the data, and any form in it. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} retry={() => void query.refetch()} /> : <Loading />;
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <div className="notice" data-tone={tone} role={tone === 'danger' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

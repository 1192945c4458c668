import './runs.css';
import { createContext, use, useEffect, useState, type ComponentProps, type ReactNode } from 'react';
import type { Role } from '#libs/client';
import type { IterationStatus, RunStatus, StepError, StepView } from '#libs/engine';
import { href, Link } from '../shell/router.js';
import { useSession } from '../shell/session.js';
import { Button } from '../ui/button.js';
import { Badge, Notice } from '../ui/states.js';
import type { Tone } from '../ui/tone.js';

type AnyStatus = RunStatus | StepView['status'] | IterationStatus;

const DOUBLE_CLICK_MS = 500;

export const TONES: Record<AnyStatus, Tone> = {
  queued: 'neutral',
  running: 'accent',
  waiting: 'warning',
  paused: 'violet',
  completed: 'success',
  succeeded: 'success',
  returned: 'success',
  broke: 'warning',
  halted: 'warning',
  failed: 'danger',
  cancelled: 'neutral',
};

export function Status({ status }: { status: AnyStatus }): ReactNode {
  return <Badge tone={TONES[status]}>{status}</Badge>;
}

export function RunLink({ id, to = href`/runs/${id}` }: { id: string; to?: string }): ReactNode {
  return (
    <Link className="mono clip run-link" title={id} to={to}>
      {id}
    </Link>
  );
}

/** Sections with the same title need different names, which this tells apart. */
export const SectionOwner = createContext<string | undefined>(undefined);

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const owner = use(SectionOwner);
  return (
    <section className="stack tight" aria-label={owner ? `${title} of ${owner}` : title}>
      <div className="row spread">
        <h3>{title}</h3>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Lists names and values, and omits the names that have no value. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function ErrorNotice({ error, children }: { error: StepError; children?: ReactNode }): ReactNode {
  return (
    <Notice tone="danger">
      <div className="stack tight grow">
        <code>{error.code}</code>
        <p className="long-text">{error.message}</p>
        {children}
      </div>
    </Notice>
  );
}

/** Gives a message if the API key lacks a role. */
export function useRoleProblem(role: Role): string | undefined {
  const { can, identity } = useSession();
  return can(role) ? undefined : `This needs a key with the ${role} role, and yours has ${identity.role}.`;
}

/**
 * This button changes a run, so it is disabled for an API key without the `run` role. It also ignores clicks for its first
 * moment, since such a click was aimed at what stood there before.
 */
export function Action({ disabled, title, onClick, ...rest }: ComponentProps<typeof Button>): ReactNode {
  const roleProblem = useRoleProblem('run');
  const [isNew, setNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => setNew(false), DOUBLE_CLICK_MS);
    return () => clearTimeout(timer);
  }, []);
  return (
    <Button
      disabled={disabled || roleProblem !== undefined}
      aria-disabled={isNew || undefined}
      title={roleProblem ?? title}
      onClick={(event) => (isNew ? event.preventDefault() : onClick?.(event))}
      {...rest}
    />
  );
}

export function Check(props: { checked: boolean; onChange: (on: boolean) => void; children: ReactNode }): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={props.checked} onChange={({ target }) => props.onChange(target.checked)} />
      <span>{props.children}</span>
    </label>
  );
}

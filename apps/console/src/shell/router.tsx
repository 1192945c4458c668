import { useEffect, type ComponentProps, type ComponentType, type MouseEvent, type ReactNode } from 'react';
import { Signal, useSignal } from './signal.js';

export interface PageProps {
  /** These are the decoded values of the route's `:name` segments. */
  params: Record<string, string>;
}

export interface Route {
  /** A path looks like `/runs/:id`. The first route that matches is shown. */
  path: string;
  page: ComponentType<PageProps>;
}

const address = new Signal(new URL(location.href));
addEventListener('popstate', () => address.set(new URL(location.href)));

export function navigate(to: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  address.set(new URL(location.href));
}

export function useAddress(): URL {
  return useSignal(address);
}

/** Changes the query of this page's address, in place unless `replace` is false. Undefined removes a name. */
export function setQuery(changes: Record<string, string | number | undefined>, { replace = true } = {}): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) url.searchParams.delete(name);
    else url.searchParams.set(name, String(value));
  }
  navigate(url.pathname + url.search, { replace });
}

/** Builds an address and encodes each value in it: href`/runs/${id}?node=${node}`. */
export function href(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: texts }, ...values.map(encodeURIComponent));
}

export function matchRoute(routes: Route[], pathname: string): (Route & PageProps) | undefined {
  const given = pathname.split('/').filter(Boolean);
  for (const route of routes) {
    const wanted = route.path.split('/').filter(Boolean);
    const fits = wanted.every((part, index) => part.startsWith(':') || part === given[index]);
    if (!fits || wanted.length !== given.length) continue;
    const named = wanted.flatMap((part, index): [string, string][] =>
      part.startsWith(':') ? [[part.slice(1), decodeURIComponent(given[index]!)]] : [],
    );
    return { ...route, params: Object.fromEntries(named) };
  }
  return undefined;
}

export function Link({ to, ...rest }: { to: string } & Omit<ComponentProps<'a'>, 'href' | 'onClick'>): ReactNode {
  function follow(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return <a href={to} onClick={follow} {...rest} />;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Eddy`;
  }, [title]);
}

import { useEffect, useMemo, type ComponentType } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';

export { Link } from 'wouter';
export { navigate };

export interface PageProps {
  /** These are the decoded values of the route's `:name` segments. */
  params: Record<string, string>;
}

export interface Route {
  /** A path looks like `/runs/:id`. The first route that matches is shown. */
  path: string;
  page: ComponentType<PageProps>;
}

/** The router's own hook for this decodes twice, which would spoil a value that holds a `%`. */
export function useSearchParams(): URLSearchParams {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search), [search]);
}

/** Changes the query of this page's address, in place. Undefined removes a name. */
export function setQuery(changes: Record<string, string | number | undefined>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) url.searchParams.delete(name);
    else url.searchParams.set(name, String(value));
  }
  navigate(url.pathname + url.search, { replace: true });
}

/** Builds an address and encodes each value in it: href`/runs/${id}?node=${node}`. */
export function href(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: texts }, ...values.map(encodeURIComponent));
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Eddy`;
  }, [title]);
}

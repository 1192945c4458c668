import type { RunQuery } from '#libs/client';

export type RunFilter = Omit<RunQuery, 'cursor' | 'limit' | 'parent'>;

const TEXTS = ['flow', 'status', 'error_code', 'error_node', 'open_node'] as const;
const FLAGS = ['retried', 'failed_items', 'uncompensated'] as const;
const DAY = /^\d{4}-\d\d-\d\d$/;

/** Gives the address of the runs that pass a filter. With `node`, each of them opens with that node's panel. */
export function runsAddress(filter: RunFilter, node?: string): string {
  const pairs = Object.entries({ ...filter, node }).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, String(one)]),
  );
  return `/runs?${new URLSearchParams(pairs).toString()}`;
}

/** Reads the filter in an address. A bad value is passed on for the server to refuse, since dropping it would widen the list. */
export function filterIn(address: URLSearchParams): RunFilter {
  const given = (name: string): string | undefined => address.get(name) || undefined;
  const [labels, version] = [address.getAll('label').filter(Boolean), given('flow_version')];
  const flagOf = (text?: string): boolean | string | undefined => (text === 'true' ? true : text !== 'false' && text);
  const fields = {
    ...Object.fromEntries(TEXTS.map((name) => [name, given(name)])),
    ...Object.fromEntries(FLAGS.map((name) => [name, flagOf(given(name))])),
    flow_version: version && (Number(version) || version),
    label: labels.length > 0 ? labels : undefined,
    since: boundOf(given('since'), 0),
    until: boundOf(given('until'), 1),
    children: address.has('children') || undefined,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

export function isDay(text: string): boolean {
  // `Date` would take 30 February for a day in March.
  return DAY.test(text) && new Date(text).toJSON()?.startsWith(text);
}

/** A day is in the browser's time zone, and `until` includes its day. */
function boundOf(text: string | undefined, daysOn: number): string | undefined {
  if (text === undefined || !isDay(text)) return text;
  const date = new Date(`${text}T00:00`);
  date.setDate(date.getDate() + daysOn);
  return date.toISOString();
}

const WORDS: { [Name in keyof RunFilter]-?: (value: string) => string } = {
  flow: (name) => `Flow ${name}`,
  flow_version: (version) => `Version ${version}`,
  status: (status) => `Status ${status}`,
  since: (time) => `Started from ${timeText(time)}`,
  until: (time) => `Started before ${timeText(time)}`,
  label: (label) => `Label ${label}`,
  error_code: (code) => `Failed with ${code}`,
  error_node: (node) => `Failed at ${node}`,
  open_node: (node) => `Now at ${node}`,
  retried: (flag) => (flag === 'false' ? 'Not retried' : 'Retried'),
  failed_items: (flag) => (flag === 'false' ? 'No failed items' : 'With failed items'),
  uncompensated: (flag) => (flag === 'false' ? 'No steps left to undo' : 'With steps not undone'),
  children: () => 'Child runs too',
};

/** One thing that a filter asks of a run, with its name and value in the address. */
export interface Condition {
  name: keyof RunFilter;
  value: string;
  words: string;
}

export function conditionsOf(filter: RunFilter): Condition[] {
  return (Object.keys(WORDS) as (keyof RunFilter)[]).flatMap((name) =>
    [filter[name] ?? []].flat().map((one) => ({ name, value: String(one), words: WORDS[name](String(one)) })),
  );
}

function timeText(time: string): string {
  const date = new Date(time);
  const isTime = time.includes('T') && !Number.isNaN(date.getTime());
  return isTime ? date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }) : time;
}

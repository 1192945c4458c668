import { SlidersHorizontal, X } from 'lucide-react';
import { useEffect, useId, useRef, useState, type FormEvent, type ReactNode } from 'react';
import type { RunStatus } from '#libs/engine';
import { allFlows } from '../flows/all-flows.js';
import { navigate, setQuery, useSearchParams } from '../shell/router.js';
import { useApi } from '../shell/queries.js';
import { Button } from '../ui/button.js';
import { Check } from './parts.js';
import { conditionsOf, isDay, type RunFilter } from './run-filter.js';

const STATUSES: RunStatus[] = ['running', 'waiting', 'paused', 'queued', 'completed', 'failed', 'halted', 'cancelled'];
const SEARCHES = {
  label: { name: 'Label', example: 'customer=c1' },
  error_code: { name: 'Error code', example: 'step_error' },
  error_node: { name: 'Failed at node', example: 'ship' },
  open_node: { name: 'Now at node', example: 'ask' },
};
const FLAGS: RunFilter[] = [{ retried: false }, { retried: true }, { failed_items: true }, { uncompensated: true }];
/** A year that is being typed passes through 0002, 0020 and 0202. */
const DAYS = { min: '1970-01-01', max: '9998-12-31' };

/** Edits the filter in the address, and shows each of its conditions with a button that removes it. */
export function RunFilters({ filter }: { filter: RunFilter }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const conditions = conditionsOf(filter);
  return (
    <search className="run-filters stack tight" data-open={isOpen || undefined}>
      <div className="row wrap">
        <Search />
        <span className="filters-switch">
          <Button icon={SlidersHorizontal} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            Filters
          </Button>
        </span>
      </div>
      <div className="row wrap filter-fields">
        <FlowChoice flow={filter.flow} />
        <select
          aria-label="Status"
          value={filter.status ?? ''}
          onChange={({ target }) => setQuery({ status: target.value || undefined })}
        >
          <option value="">Any status</option>
          {STATUSES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <select
          aria-label="Only runs that are"
          value=""
          onChange={({ target }) => setQuery(Object.fromEntries(new URLSearchParams(target.value)))}
        >
          <option value="">Only…</option>
          {FLAGS.flatMap(conditionsOf).map(({ name, value, words }) => (
            <option key={words} value={`${name}=${value}`}>
              {words}
            </option>
          ))}
        </select>
        <span className="row days">
          <Day name="since" label="From" />
          <Day name="until" label="to" />
        </span>
        <Check checked={filter.children === true} onChange={(on) => setQuery({ children: on ? 'true' : undefined })}>
          Child runs
        </Check>
      </div>
      {conditions.length > 0 && (
        <div className="row wrap conditions">
          {conditions.map(({ name, value, words }) => (
            <button
              key={words}
              type="button"
              className="badge"
              data-tone="accent"
              title="Remove this filter"
              onClick={() => edit((address) => (name === 'label' ? address.delete(name, value) : address.delete(name)))}
            >
              <span className="clip">{words}</span>
              <X size={12} />
            </button>
          ))}
        </div>
      )}
    </search>
  );
}

function edit(change: (address: URLSearchParams) => void): void {
  const address = new URLSearchParams(location.search);
  change(address);
  navigate(`/runs?${address.toString()}`, { replace: true });
}

function Search(): ReactNode {
  const [by, setBy] = useState<keyof typeof SEARCHES>('label');
  const [text, setText] = useState('');
  function search(event: FormEvent): void {
    event.preventDefault();
    edit((address) => {
      address.delete(by, by === 'label' ? text.trim() : undefined);
      address.append(by, text.trim());
    });
    setText('');
  }
  return (
    <form className="row run-search" onSubmit={search}>
      <select aria-label="Search by" value={by} onChange={({ target }) => setBy(target.value as typeof by)}>
        {Object.entries(SEARCHES).map(([value, { name }]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
      <input
        type="search"
        className="grow"
        aria-label="Search runs"
        required
        autoCapitalize="none"
        placeholder={`e.g. ${SEARCHES[by].example}`}
        {...(by === 'label' && { pattern: '[^=]+=.+', title: 'NAME=VALUE, such as customer=c1' })}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Button type="submit">Search</Button>
    </form>
  );
}

function FlowChoice({ flow }: { flow: string | undefined }): ReactNode {
  const { data: flows = [] } = useApi(['every flow'], async (client) =>
    (await Promise.all([allFlows(client), allFlows(client, true)])).flat(),
  );
  const options = (archived: boolean): ReactNode[] =>
    flows.filter((one) => one.archived === archived).map(({ name }) => <option key={name}>{name}</option>);
  return (
    <select
      aria-label="Flow"
      className="flow-filter"
      value={flow ?? ''}
      onChange={({ target }) => setQuery({ flow: target.value || undefined, flow_version: undefined })}
    >
      <option value="">All flows</option>
      {flow !== undefined && !flows.some(({ name }) => name === flow) && <option>{flow}</option>}
      {options(false)}
      {options(true).length > 0 && <optgroup label="Archived">{options(true)}</optgroup>}
    </select>
  );
}

/** The field keeps a date that is half typed, and only a whole one reaches the address. */
function Day({ name, label }: { name: 'since' | 'until'; label: string }): ReactNode {
  const id = useId();
  const field = useRef<HTMLInputElement>(null);
  const written = useSearchParams().get(name) ?? '';
  const day = isDay(written) ? written : '';
  useEffect(() => {
    if (field.current!.value !== day) field.current!.value = day;
  }, [day]);
  return (
    <span className="row muted">
      <label htmlFor={id}>{label}</label>
      <input
        ref={field}
        id={id}
        type="date"
        {...DAYS}
        onInput={({ currentTarget: { validity, value } }) => validity.valid && setQuery({ [name]: value || undefined })}
      />
    </span>
  );
}

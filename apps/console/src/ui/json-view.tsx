import { ChevronDown, ChevronRight, Copy } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import { isDownloadable } from '#libs/client';
import { useAction } from '../shell/queries.js';
import { BinaryValue, placeWithin, type Place } from './binary-value.js';
import { IconButton } from './button.js';
import { toast } from './toasts.js';

const ENTRIES_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = 2000;

interface ValueProps {
  value: unknown;
  /** A binary value within a value that has a place is downloaded from its run. */
  place?: Place;
}

/** Shows a value as a tree, open to `depth` levels. What is closed, or far down a long list, is not rendered. */
export function JsonView({ value, place, depth = 2 }: ValueProps & { depth?: number }): ReactNode {
  const [copy] = useAction(async () => {
    await navigator.clipboard.writeText(JSON.stringify(value, null, 2));
    toast('Copied');
  });
  return (
    <div className="json">
      {isSecureContext && <IconButton icon={Copy} label="Copy as JSON" onClick={copy} />}
      <Entry value={value} place={place} depth={depth} />
    </div>
  );
}

function Entry({ name, value, place, depth }: ValueProps & { name?: string; depth: number }): ReactNode {
  const [open, setOpen] = useState(depth > 0);
  const [shown, setShown] = useState(ENTRIES_AT_ONCE);
  const label = name !== undefined && <span className="json-key">{name}: </span>;
  const keys = useMemo(() => (typeof value === 'object' && value !== null ? Object.keys(value) : []), [value]);
  const binary = useMemo(() => isDownloadable(value) && value, [value]);
  if (binary || keys.length === 0) {
    return (
      <div className="json-leaf">
        {label}
        {binary ? <BinaryValue value={binary} place={place} /> : <Scalar value={value} />}
      </div>
    );
  }
  const Chevron = open ? ChevronDown : ChevronRight;
  return (
    <div>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Chevron size={12} />
        {label}
        {Array.isArray(value) ? `[${keys.length}]` : `{${keys.length}}`}
      </button>
      {open && (
        <div className="json-children">
          {keys.slice(0, shown).map((key) => (
            <Entry
              key={key}
              name={key}
              value={(value as Record<string, unknown>)[key]}
              place={placeWithin(place, key)}
              depth={depth - 1}
            />
          ))}
          <More left={keys.length - shown} onClick={() => setShown(shown * 3)} />
        </div>
      )}
    </div>
  );
}

function Scalar({ value }: { value: unknown }): ReactNode {
  const [shown, setShown] = useState(CHARACTERS_AT_ONCE);
  if (typeof value !== 'string') return <span className="code-literal">{JSON.stringify(value) ?? 'undefined'}</span>;
  return (
    <>
      <span className="code-string">"{value.slice(0, shown)}"</span>
      <More left={value.length - shown} onClick={() => setShown(shown * 10)} />
    </>
  );
}

function More({ left, onClick }: { left: number; onClick: () => void }): ReactNode {
  if (left <= 0) return null;
  return (
    <button type="button" className="json-more" onClick={onClick}>
      {left.toLocaleString('en')} more…
    </button>
  );
}

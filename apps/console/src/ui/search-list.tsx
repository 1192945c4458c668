import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';

interface SearchListProps<Item> {
  label: string;
  items: readonly Item[];
  /** Gives the text that is searched. */
  textOf: (item: Item) => string;
  onPick: (item: Item) => void;
  onEscape?: () => void;
  children: (item: Item) => ReactNode;
}

const SHOWN_MAX = 100;

/** Lets the user pick an item by typing, the arrow keys and Enter. Items that start with the search come first. */
export function SearchList<Item>({
  label,
  items,
  textOf,
  onPick,
  onEscape,
  children,
}: SearchListProps<Item>): ReactNode {
  const [search, setSearch] = useState('');
  const [active, setActive] = useState(0);
  const list = useRef<HTMLDivElement>(null);
  const placeIn = (item: Item): number => textOf(item).toLowerCase().indexOf(search.trim().toLowerCase());
  const found = [...items.filter((item) => placeIn(item) === 0), ...items.filter((item) => placeIn(item) > 0)];
  const shown = found.slice(0, SHOWN_MAX);
  useEffect(() => void list.current!.children[active]?.scrollIntoView({ block: 'nearest' }), [active]);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'ArrowDown') setActive(Math.min(active + 1, shown.length - 1));
    else if (event.key === 'ArrowUp') setActive(Math.max(active - 1, 0));
    else if (event.key === 'Enter') void (shown[active] && onPick(shown[active]));
    else if (event.key === 'Escape' && onEscape) onEscape();
    else return;
    event.preventDefault();
  }

  return (
    <>
      <input
        aria-label={label}
        placeholder={label}
        autoFocus
        value={search}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setSearch(event.target.value);
          setActive(0);
        }}
      />
      <div ref={list} className="choices">
        {shown.map((item, index) => (
          <button key={index} type="button" tabIndex={-1} aria-current={index === active} onClick={() => onPick(item)}>
            {children(item)}
          </button>
        ))}
        {found.length === 0 && <p className="hint">Nothing matches.</p>}
        {found.length > shown.length && <p className="hint">Type to find the other {found.length - shown.length}.</p>}
      </div>
    </>
  );
}

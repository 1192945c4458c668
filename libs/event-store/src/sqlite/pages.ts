// These functions follow https://www.sqlite.org/fileformat.html. Pages count from 1.

/** The first page starts with the header of the file. */
export const FILE_HEADER_BYTES = 100;
/** The size of a b-tree page's header, by the byte that the page starts with. */
const TREE_HEADER_BYTES: Record<number, number | undefined> = { 2: 12, 5: 12, 10: 8, 13: 8 };
/** SQLite keeps nothing in the page at this offset, which is there to be locked. */
const LOCK_OFFSET = 2 ** 30;

export type Span = [start: number, end: number];

export interface Header {
  pageBytes: number;
  /** The rest of each page is reserved for extensions. */
  usableBytes: number;
  firstTrunk: number;
  hasPointerMaps: boolean;
}

export function parseHeader(header: Buffer): Header {
  const pageBytes = header.readUInt16BE(16) === 1 ? 65_536 : header.readUInt16BE(16);
  return {
    pageBytes,
    usableBytes: pageBytes - header[20]!,
    firstTrunk: header.readUInt32BE(32),
    hasPointerMaps: header.readUInt32BE(52) > 0,
  };
}

export function isLockPage(number: number, { pageBytes }: Header): boolean {
  return number === LOCK_OFFSET / pageBytes + 1;
}

export function isPointerMap(number: number, header: Header): boolean {
  const isItsPlace = (page: number): boolean => (page - 2) % (Math.floor(header.usableBytes / 5) + 1) === 0;
  return header.hasPointerMaps && (isItsPlace(number) || (isLockPage(number - 1, header) && isItsPlace(number - 1)));
}

/** Gives the free pages from `first` to `last`, each with the number of bytes at its start that are in use. */
export function freePages(
  header: Header,
  first: number,
  last: number,
  read: (number: number) => Buffer,
): Map<number, number> {
  const free = new Map<number, number>();
  const seen = new Set<number>();
  for (let number = header.firstTrunk; number > 0 && !seen.has(number);) {
    seen.add(number);
    const trunk = read(number);
    const used = 8 + 4 * trunk.readUInt32BE(4);
    if (number >= first && number <= last) free.set(number, used);
    for (let offset = 8; offset < used; offset += 4) {
      const leaf = trunk.readUInt32BE(offset);
      if (leaf >= first && leaf <= last) free.set(leaf, 0);
    }
    number = trunk.readUInt32BE(0);
  }
  return free;
}

/**
 * Gives the gap and the free blocks of a b-tree page, and nothing for an overflow page. An overflow page starts with the
 * number of the next one, so a page that could be read that way is left alone. The page must be of no other kind.
 */
export function unusedSpans(page: Buffer, number: number, pageCount: number, { usableBytes }: Header): Span[] {
  const start = number === 1 ? FILE_HEADER_BYTES : 0;
  const headerBytes = TREE_HEADER_BYTES[page[start]!];
  if (headerBytes === undefined || page.readUInt32BE(start) <= pageCount) return [];
  const spans: Span[] = [
    [start + headerBytes + 2 * page.readUInt16BE(start + 3), page.readUInt16BE(start + 5) || 65_536],
  ];
  for (let block = page.readUInt16BE(start + 1); block > 0; block = page.readUInt16BE(block)) {
    // The blocks of a sound page are in order.
    if (block < spans.at(-1)![1] || block + 4 > usableBytes) return [];
    spans.push([block + 4, block + Math.max(4, page.readUInt16BE(block + 2))]);
  }
  return spans.every(([from, to]) => from <= to && to <= usableBytes) ? spans : [];
}

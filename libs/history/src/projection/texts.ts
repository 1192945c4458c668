const TEXT_MAX = 2000;
const INDEXED_MAX = 500;

/** A node's id has no limit, and an index does. */
export function storedName(name: string): string {
  return storable(name.slice(0, INDEXED_MAX));
}

/** PostgreSQL takes no NUL in text, and neither database needs more than the beginning. */
export function storable(text: string): string {
  return text.length <= TEXT_MAX && !text.includes('\0') ? text : text.slice(0, TEXT_MAX).replaceAll('\0', '\uFFFD');
}

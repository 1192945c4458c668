/** The link that says that the text in its place is the digits of a big integer. */
export const BIG_INTEGER = 0;

/** The id of the value that belongs here, the mark of a big integer, or the keys under which such values belong. */
export type Link = string | typeof BIG_INTEGER | [key: string | number, link: Link][];

/** Marks a value of which later versions are expected. With `base`, the stored data is only what was added to that value. */
export interface Growth {
  series: number;
  base?: string;
  level?: number;
}

/**
 * The form of every stored text. The links stand beside the data and not in it, so no data can be taken for a link, and
 * reading needs no walk. They also tell big integers from text, as both are written in quotes.
 */
export type Encoded = [data: unknown, link?: Link | null, growth?: Growth];

/** Gives the ids of the values that an encoded text refers to directly. */
export function linkedHashes(text: string): string[] {
  const [, link, growth] = JSON.parse(text) as Encoded;
  return growth?.base === undefined ? hashesIn(link) : [growth.base, ...hashesIn(link)];
}

/** Takes the link of a list of events, and leaves out what lies in these fields. Gives nothing if no link is left. */
export function without(link: Link, fields: ReadonlySet<string>, path?: string): Link | undefined {
  if (!Array.isArray(link)) return link;
  const kept: typeof link = [];
  for (const [key, inner] of link) {
    const field = path === undefined ? '' : path === '' ? `${key}` : `${path}.${key}`;
    const left = fields.has(field) ? undefined : without(inner, fields, field);
    if (left !== undefined) kept.push([key, left]);
  }
  return kept.length > 0 ? kept : undefined;
}

export function hashesIn(link: Link | null | undefined): string[] {
  if (!link) return [];
  return typeof link === 'string' ? [link] : link.flatMap(([, inner]) => hashesIn(inner));
}

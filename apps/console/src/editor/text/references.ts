import { compileExpression, compileTemplate, ExpressionError, templatesIn, type Reference } from '#libs/expression';
import type { Outline } from '#libs/flow';
import type { YamlEdit } from './yaml-edit.js';

export type Site = Outline['sites'][number];

/** Gives the text with one reference changed. The reference's offset counts from the start of that text. */
type Rewrite = (text: string, reference: Reference, site: Site) => string;

/** Puts each reference of each expression and template through `rewrite`. */
export function rewriteReferences(yaml: YamlEdit, sites: Site[], rewrite: Rewrite): void {
  for (const site of sites) {
    const { path, holds, value, within = 0 } = site;
    const texts = holds === 'expression' ? [{ path: [], source: value as string }] : templatesIn(value);
    for (const { path: below, source } of texts) {
      const written = yaml.get([...path, ...below]);
      if (typeof written !== 'string') continue;
      // A value that several fields share through an anchor may have been rewritten already.
      if (!written.startsWith(source, within)) continue;
      const own = referencesIn(source, holds).reduce((text, reference) => rewrite(text, reference, site), source);
      const whole = written.slice(0, within) + own + written.slice(within + source.length);
      if (whole !== written) yaml.set([...path, ...below], whole);
    }
  }
}

/** Gives the last reference first, so that rewriting one leaves the offsets of the rest valid. */
export function referencesIn(source: string, holds: string): Reference[] {
  try {
    const { references } = holds === 'expression' ? compileExpression(source) : compileTemplate(source);
    return references.toSorted((a, b) => b.offset - a.offset);
  } catch (error) {
    if (error instanceof ExpressionError) return [];
    throw error;
  }
}

/** Matches `.key`, `['key']` or `.get('key'`. */
const ACCESS = /\s*(?:\.\s*get\(\s*(['"])(?<got>.*?)\1|\.\s*(?<dotted>\w+)|\[\s*(['"])(?<picked>.*?)\4\s*\])/y;

/** If the reference begins with `path`, this gives the text with the last key of that path renamed. */
export function withKeyRenamed(text: string, { root, offset }: Reference, path: string[], name: string): string {
  if (root !== path[0]) return text;
  let end = offset + root.length;
  let access: RegExpExecArray | null = null;
  for (const key of path.slice(1)) {
    ACCESS.lastIndex = end;
    access = ACCESS.exec(text);
    if (!access || (access.groups!.got ?? access.groups!.dotted ?? access.groups!.picked) !== key) return text;
    end = ACCESS.lastIndex;
  }
  const { got, dotted } = access!.groups!;
  const quote = access![1] ?? access![4] ?? "'";
  const quoted = quote + name.replace(/['"\\]/g, '\\$&') + quote;
  const isPlain = dotted !== undefined && /^[A-Za-z_]\w*$/.test(name);
  const written = got !== undefined ? `.get(${quoted}` : isPlain ? `.${name}` : `[${quoted}]`;
  return text.slice(0, access!.index) + written + text.slice(end);
}

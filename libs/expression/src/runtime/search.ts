import { spendOnText } from './evaluation.js';

/** With a needle much longer than this, JavaScript's own search can take quadratic time. */
const NEEDLE_MAX = 200;

/** Works like `indexOf`, and counts its work. */
export function findText(text: string, needle: string, from = 0): number {
  const head = needle.slice(0, NEEDLE_MAX);
  for (;;) {
    const at = text.indexOf(head, from);
    spendOnText((at === -1 ? text.length : at + needle.length) - from);
    if (at === -1 || text.startsWith(needle, at)) return at;
    from = at + 1;
  }
}

/** Works like `lastIndexOf`, and counts its work. */
export function findLastText(text: string, needle: string): number {
  for (let at = text.length - needle.length; at >= 0; at--) {
    const mayMatch = needle === '' || text[at] === needle[0];
    spendOnText(mayMatch ? needle.length : 1);
    if (mayMatch && text.startsWith(needle, at)) return at;
  }
  return -1;
}

import { spendOnText, spend } from '../runtime/evaluation.js';
import { substitute } from '../runtime/percent-format.js';
import { countedText, rewrite } from '../runtime/text.js';
import { SPACES, strip } from './strings.js';

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };
const NAMED: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: '\xa0' };
const ENTITY = /&(?:#(\d{1,7}|[xX][\da-fA-F]{1,6})|(amp|lt|gt|quot|apos|nbsp));/g;
const SPACE_RUN = new RegExp(`[${SPACES}]+`, 'g');

export function escapeHtml(text: string): string {
  return rewrite(text, (piece) => {
    const escaped = piece.replace(/[&<>"']/g, (character) => ESCAPES[character]!);
    spend((escaped.length - piece.length) / 4);
    return escaped;
  });
}

export function stripTags(text: string): string {
  const bare = strip(removeBetween(removeBetween(text, '<!--', '-->'), '<', '>'), null, 'both');
  const spaced = substitute(bare, SPACE_RUN, () => ' ');
  return substitute(spaced, ENTITY, ([, number, name]) => {
    if (name) return NAMED[name]!;
    const point = Number(`0${number}`);
    return point > 0 && point <= 0x10ffff ? String.fromCodePoint(point).replace(/\p{Cs}/u, '\ufffd') : '\ufffd';
  });
}

function removeBetween(text: string, opener: string, closer: string): string {
  let kept = '';
  let from = 0;
  spendOnText(text.length);
  for (;;) {
    const start = text.indexOf(opener, from);
    const end = start === -1 ? -1 : text.indexOf(closer, start);
    if (end === -1) return countedText(kept + text.slice(from));
    spend(4);
    kept += text.slice(from, start);
    from = end + closer.length;
  }
}

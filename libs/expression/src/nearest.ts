import { distance } from 'fastest-levenshtein';

/** Nobody mistypes a name this long, and comparing two costs the product of their lengths. */
const WORD_MAX = 100;

/** Finds the candidate that `word` is most likely a typo of, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > WORD_MAX) return undefined;
  const typed = word.toLowerCase();
  let best: string | undefined;
  let fewest = Infinity;
  for (const candidate of candidates) {
    if (candidate.length > WORD_MAX) continue;
    const edits = editsBetween(typed, candidate.toLowerCase());
    if (edits < fewest && edits <= Math.max(word.length, candidate.length) / 3) {
      best = candidate;
      fewest = edits;
    }
  }
  return best;
}

/** Gives the "did you mean" ending for a message about an unknown name. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const near = nearest(word, candidates);
  return near === undefined ? '' : `; did you mean '${near}'?`;
}

/** Two swapped letters count as one edit, though Levenshtein counts two. */
function editsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && [...a].sort().join('') === [...b].sort().join('') ? 1 : edits;
}

import { LRUCache } from 'lru-cache';
import { getHeapStatistics } from 'node:v8';

const BYTES_MAX = Math.min(32 * 1024 * 1024, Math.floor(getHeapStatistics().heap_size_limit / 64));
const FOLDS_MAX = 1000;
/** No fold counts for more, so that a few with large backlogs can be in use without being read again each time. */
const FOLD_BYTES_MAX = Math.floor(BYTES_MAX / 4);

interface Sized {
  readonly bytes: number;
  onResize: (() => void) | undefined;
}

/** The folds of the shared streams that were used lately, bounded by their number and their size. */
export class FoldCache<Fold extends Sized> {
  readonly #folds = new LRUCache<string, Fold>({
    max: FOLDS_MAX,
    maxSize: BYTES_MAX,
    sizeCalculation: ({ bytes }) => Math.min(bytes + 1, FOLD_BYTES_MAX),
  });

  constructor(private readonly make: (stream: string) => Fold) {}

  get(stream: string): Fold {
    const known = this.#folds.get(stream);
    if (known) return known;
    const fold = this.make(stream);
    fold.onResize = () => {
      // The cache measures an entry only when it is added.
      if (this.#folds.peek(stream) === fold) this.#folds.delete(stream);
      if (!this.#folds.has(stream)) this.#folds.set(stream, fold);
    };
    this.#folds.set(stream, fold);
    return fold;
  }

  all(): Fold[] {
    return [...this.#folds.values()];
  }
}

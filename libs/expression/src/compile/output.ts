import { Fault } from '../error.js';
import { checkSize, type Evaluation } from '../runtime/evaluation.js';
import { substitute } from '../runtime/percent-format.js';
import { percentEncode } from '../runtime/text.js';

/** A placeholder's filters decide how its value is encoded in a URL. */
export type Encoding = 'safe' | 'has urlencode' | 'plain';

/** A URL parser reads `%2e` as a dot too. */
const EMPTY_OR_DOT_SEGMENT = /^(?:\.|%2e){0,2}$/i;
const ESCAPE_OR_RUN = /(%[\da-f]{2})|[^%]+|%/gi;

/** Collects the text that a template writes. */
export class Output {
  text = '';

  write(text: string): void {
    checkSize(this.text.length + text.length);
    this.text += text;
  }

  /** Gives the text to write for a placeholder whose value is `text`. */
  encode(text: string, _encoding: Encoding, _evaluation: Evaluation): string {
    return text;
  }
}

export class UrlOutput extends Output {
  private isAtStart = true;
  private isPastPath = false;

  override write(text: string): void {
    super.write(text);
    this.isAtStart = false;
    this.isPastPath ||= /[?#]/.test(text);
  }

  override encode(text: string, encoding: Encoding, evaluation: Evaluation): string {
    if (this.isAtStart) return text;
    if (!this.isPastPath && isUnsafeSegment(text, encoding)) {
      throw new Fault("a placeholder in a URL's path cannot be null, empty, '.' or '..'");
    }
    if (encoding === 'plain') return percentEncode(text);
    if (encoding === 'safe' || text === evaluation.lastEncoded) return text;
    // Only part of the text went through `urlencode`, so its escapes stay and the rest is encoded.
    return substitute(text, ESCAPE_OR_RUN, ([run, escape]) => escape ?? percentEncode(run));
  }
}

function isUnsafeSegment(text: string, encoding: Encoding): boolean {
  return EMPTY_OR_DOT_SEGMENT.test(text) && !(encoding === 'plain' && text.includes('%'));
}

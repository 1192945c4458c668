import { Composer, CST, isMap, isScalar, isSeq, Lexer, Parser, type Pair, type ParsedNode } from 'yaml';
import { DEPTH_MAX, type JsonPath } from '#libs/json';
import type { Place } from '../diagnostic.js';
import { YAML_TOKENS_MAX } from './limits.js';
import type { SourceText } from './source-text.js';

export type YamlNode = ParsedNode | null;
export type YamlPair = Pair<YamlNode, YamlNode>;

export interface Fault {
  offset: number;
  message: string;
}

export const TOO_DEEP = `This is nested more than ${DEPTH_MAX} deep. Flatten it.`;
const TOO_MANY_TOKENS = `This is too big for YAML, with over ${YAML_TOKENS_MAX / 1e6} million words, marks and gaps. Split it, or write it as valid JSON.`;
const SECOND_DOCUMENT = 'A second document starts here. Keep one document in each file.';
export const QUOTE_TEMPLATE = 'YAML reads an unquoted {{ as a mapping. Put the whole value in quotes: "{{ … }}".';

/** Faults past this many are dropped, since they mostly follow from the first. */
export const FAULTS_MAX = 100;

const FIXES: Partial<Record<string, string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put a value that holds ": " in quotes.',
  TAG_RESOLVE_FAILED: 'Put a value that starts with "!" in quotes.',
  BAD_DQ_ESCAPE: 'Double the backslash, or use single quotes.',
};

/** Holds the syntax tree of a text that has one YAML document. */
export class YamlTree {
  readonly root: YamlNode = null;
  readonly faults: Fault[] = [];
  readonly isTooBig: boolean;
  private readonly pairsByKey = new Map<ParsedNode, Map<string, YamlPair>>();

  constructor(private readonly source: SourceText) {
    this.isTooBig = hasTooManyTokens(source.text);
    if (this.isTooBig) {
      this.faults.push({ offset: 0, message: TOO_MANY_TOKENS });
      return;
    }
    for (const document of createComposer().compose(this.tokens(), true, source.text.length)) {
      const tagWarnings = document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
      for (const { pos, code, message } of [...document.errors, ...tagWarnings].slice(0, FAULTS_MAX)) {
        this.faults.push({ offset: pos[0], message: `${message.slice(0, 200)}. ${this.fix(code, pos[0])}` });
      }
      const { contents } = document;
      if (this.faults.length >= FAULTS_MAX) break;
      if (contents === null || (isScalar(contents) && contents.range[0] === contents.range[1])) continue;
      if (this.root !== null) {
        this.faults.push({ offset: document.range[0], message: SECOND_DOCUMENT });
        break;
      }
      this.root = contents;
    }
  }

  locate(path: JsonPath, within?: number): Place {
    let node = this.root;
    let offset = node?.range[0] ?? 0;
    for (const key of path) {
      const pair = this.pairAt(node, String(key));
      const item = isSeq(node) ? node.items[Number(key)] : undefined;
      const marker = pair?.key ?? item;
      if (!marker) return this.source.place(offset);
      offset = marker.range[0];
      node = pair?.value ?? item ?? null;
    }
    if (within === undefined || !isScalar(node)) return this.source.place(offset);
    return this.source.place(offset, this.source.offsetIn(String(node.value), within, node.range[0], node.range[1]));
  }

  private pairAt(node: YamlNode, key: string): YamlPair | undefined {
    if (!isMap(node)) return undefined;
    let pairs = this.pairsByKey.get(node);
    if (pairs === undefined) {
      pairs = new Map(node.items.map((pair) => [isScalar(pair.key) ? pair.key.source : '', pair]));
      this.pairsByKey.set(node, pairs);
    }
    return pairs.get(key);
  }

  /** Stops at the depth limit, because the composer recurses and could overflow the stack. */
  private *tokens(): Generator<CST.Token> {
    const parser = new Parser();
    let [errors, markers] = [0, 0];
    for (const lexeme of new Lexer().lex(this.source.text)) {
      for (const token of parser.next(lexeme)) {
        yield token;
        if (token.type === 'error' && ++errors > FAULTS_MAX) return;
        if (/^d(oc|irective)/.test(token.type) && ++markers > FAULTS_MAX) {
          this.faults.push({ offset: token.offset, message: SECOND_DOCUMENT });
          return;
        }
      }
      // The stack also holds the document and a scalar.
      if (parser.stack.length > DEPTH_MAX + 2) {
        this.faults.push({ offset: parser.offset, message: TOO_DEEP });
        return;
      }
    }
    yield* parser.end();
  }

  private fix(code: string, offset: number): string {
    const { excerpt } = this.source.place(offset);
    if (/^\s*```/.test(excerpt)) return 'Remove the Markdown fences (```).';
    if (/^\s*\/[/*]/.test(excerpt)) return 'Remove this comment, or start it with #.';
    if (/[:-]\u00a0/.test(excerpt)) return 'This line has a no-break space. Type an ordinary one.';
    if (/^[^"']*\{[{%]/.test(excerpt)) return QUOTE_TEMPLATE;
    if (this.source.text[offset] === '*') return 'Put a value that starts with "*" in quotes.';
    return FIXES[code] ?? 'Check the indentation, brackets and quotes here.';
  }
}

/** Tokens are counted before parsing, since counting is many times faster and keeps nothing in memory. */
function hasTooManyTokens(text: string): boolean {
  if (text.length <= YAML_TOKENS_MAX) return false;
  let tokens = 0;
  for (const lexeme of new Lexer().lex(text)) if (lexeme !== CST.SCALAR && ++tokens > YAML_TOKENS_MAX) return true;
  return false;
}

function createComposer(): Composer {
  // The library's check for duplicate keys is quadratic, so `yamlValue` finds them instead.
  const composer = new Composer({ schema: 'core', uniqueKeys: false, resolveKnownTags: false, merge: false });
  // The composer has no option to stop, and would make an Error with a stack for each of a million faults.
  const hooks = composer as unknown as { onError: (place: unknown, code: string, ...rest: unknown[]) => void };
  const { onError } = hooks;
  const counts: Record<string, number> = {};
  hooks.onError = (place, code, ...rest) => {
    if ((counts[code] = (counts[code] ?? 0) + 1) <= FAULTS_MAX) onError(place, code, ...rest);
  };
  return composer;
}

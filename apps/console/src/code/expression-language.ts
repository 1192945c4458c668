import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { StreamLanguage, type StringStream } from '@codemirror/language';
import { tags } from '@lezer/highlight';
import { FILTER_NAMES, GLOBALS, TEST_NAMES } from '#libs/expression';
import type { Role, Variable } from '#libs/flow';

const KEYWORDS = /^(?:and|or|not|in|is|if|elif|else|endif|for|endfor)\b/;
const LITERALS = /^(?:\d+(?:\.\d+)?|(?:true|false|none|null)\b)/i;
/** These are offered too, or Enter after one would put a name with the same letters in its place. */
const WORDS = ['true', 'false', 'none', 'null', 'and', 'or', 'not', 'in', 'is', 'if', 'else'];
const STRING = /^(?:'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?)/;

/** This grammar is only for highlighting. Parsing is done by libs/expression. */
export function expressionLanguage(holds: Role['holds']): StreamLanguage<{ isCode: boolean }> {
  return StreamLanguage.define({
    startState: () => ({ isCode: holds === 'expression' }),
    tokenTable: { filter: tags.function(tags.name) },
    token(stream, state) {
      if (holds === 'template' && stream.match(state.isCode ? /^[}%]\}/ : /^\{[{%]/)) {
        state.isCode = !state.isCode;
        return 'keyword';
      }
      const token = state.isCode ? codeToken(stream) : null;
      if (token === null) stream.next();
      return token;
    },
  });
}

function codeToken(stream: StringStream): string | null {
  if (stream.match(STRING)) return 'string';
  if (stream.match(/^\|\s*\w*/)) return 'filter';
  if (stream.match(KEYWORDS)) return 'keyword';
  if (stream.match(LITERALS)) return 'atom';
  return stream.match(/^[\w.]+/) ? 'variableName' : null;
}

/** Tells whether what follows this text is read as an expression. */
export function isInCode(before: string, holds: Role['holds']): boolean {
  const last = (...marks: string[]): number => Math.max(...marks.map((mark) => before.lastIndexOf(mark)));
  return holds === 'expression' || last('{{', '{%') > last('}}', '%}');
}

export function complete(
  context: CompletionContext,
  role: Role,
  variables: readonly Variable[],
): CompletionResult | null {
  const before = context.state.sliceDoc(0, context.pos);
  const word = context.matchBefore(/[\w.]*/)!;
  const lead = before.slice(0, word.from);
  const isInString = /['"]/.test(lead.slice(lead.lastIndexOf('{{') + 1).replace(/'[^']*'|"[^"]*"/g, ''));
  if (!isInCode(before, role.holds) || isInString || /^\d/.test(word.text)) return null;
  const offer = (options: Completion[]): CompletionResult => ({ from: word.from, options, validFor: /^[\w.]*$/ });
  const named = (names: readonly string[], detail: string): Completion[] => names.map((label) => ({ label, detail }));
  if (/\|\s*$/.test(lead)) return offer(named(FILTER_NAMES, 'filter'));
  if (/\bis\s+(?:not\s+)?$/.test(lead)) return offer(named(TEST_NAMES, 'test'));
  if (word.text === '' && !context.explicit) return null;
  const known = variables.map(({ path, description }, index) => ({
    label: path,
    detail: description,
    boost: -index / variables.length,
  }));
  return offer([...known, ...named(GLOBALS, 'function'), ...named(WORDS, '')]);
}

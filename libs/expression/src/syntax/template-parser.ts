import { Fault, type Span } from '../error.js';
import { clip } from '../wording.js';
import type { ForBlock, IfBlock, Node, Part, Target, Word } from './ast.js';
import { type Closer, matchAt, tokenize } from './lexer.js';
import { CONSTANTS, Parser } from './parser.js';
import { NESTING_MAX, Tokens } from './tokens.js';

const OPENER = /\{[{%#][-+]?/g;
const RAW = /\s*raw\s*-?%\}/y;
const END_RAW = /\{%([-+]?)\s*endraw\s*[-+]?%\}/g;
const CONTINUATIONS = ['elif', 'else', 'endif', 'endfor', 'endraw'];

export function isTemplate(text: string): boolean {
  return /\{[{%#]/.test(text);
}

export function parseTemplate(source: string): Part[] {
  return new TemplateParser(source).parts();
}

class TemplateParser {
  private offset = 0;
  /** This is set when the last tag or placeholder ended with `-`. */
  private trimsNext = false;
  private nesting = 0;
  /** This span opens the tag or placeholder that is being read. */
  private opener: Span = { start: 0, end: 0 };
  private tokens = new Tokens([]);

  constructor(private readonly source: string) {}

  /** Reads to the end of the source or, inside `block`, up to the name of a tag in `stops`. */
  parts(block?: Word, stops: string[] = []): Part[] {
    const parts: Part[] = [];
    for (;;) {
      OPENER.lastIndex = this.offset;
      const match = OPENER.exec(this.source);
      this.text(parts, match?.index ?? this.source.length, match?.[0][2]);
      if (!match && block) throw new Fault(`{% ${block.text} %} has no {% end${block.text} %}`, block);
      if (!match) return parts;
      this.offset = match.index + match[0].length;
      this.opener = { start: match.index, end: this.offset };
      if (match[0][1] === '#') this.comment();
      else if (match[0][1] === '{') parts.push(this.placeholder());
      else if (!this.raw(parts)) {
        this.open('%}');
        if (stops.includes(this.tokens.current.text)) return parts;
        parts.push(this.block(stops));
      }
    }
  }

  private text(parts: Part[], end: number, sign: string | undefined): void {
    let text = this.source.slice(this.offset, end);
    if (this.trimsNext) text = text.trimStart();
    if (sign === '-') text = text.trimEnd();
    if (text !== '') parts.push({ kind: 'text', text });
  }

  private comment(): void {
    const end = this.source.indexOf('#}', this.offset);
    if (end === -1) this.unclosed('#}');
    this.resume(end + 2, end > this.offset);
  }

  private raw(parts: Part[]): boolean {
    const head = matchAt(RAW, this.source, this.offset);
    if (!head) return false;
    this.resume(this.offset + head.length);
    END_RAW.lastIndex = this.offset;
    const end = END_RAW.exec(this.source);
    if (!end) throw new Fault('{% raw %} has no {% endraw %}', this.opener);
    this.text(parts, end.index, end[1]);
    this.resume(end.index + end[0].length);
    return true;
  }

  private placeholder(): Part {
    const value = this.open('}}').tuple();
    this.close('}}');
    return { kind: 'placeholder', value, start: this.opener.start, end: this.offset };
  }

  private block(stops: string[]): Part {
    const name = this.tokens.name("a tag's name");
    if (CONTINUATIONS.includes(name.text)) {
      const wanted = stops.length > 0 ? `; expected {% ${stops.at(-1)} %}` : ' with no block open';
      throw new Fault(`unexpected {% ${name.text} %}${wanted}`, name);
    }
    if (name.text !== 'if' && name.text !== 'for') {
      throw new Fault(`the tag '${clip(name.text, 40)}' is not supported; templates have if, for and raw`, name);
    }
    if (++this.nesting > NESTING_MAX) throw new Fault(`blocks are nested more than ${NESTING_MAX} deep`, name);
    const block = name.text === 'if' ? this.ifBlock(name) : this.forBlock(name);
    this.nesting--;
    return block;
  }

  private ifBlock(name: Word): IfBlock {
    const branches: IfBlock['branches'] = [];
    do {
      const condition = new Parser(this.tokens).tuple(true);
      branches.push({ condition, body: this.body(name, ['elif', 'else', 'endif']) });
    } while (this.tokens.accept('elif'));
    return { kind: 'if', branches, otherwise: this.ending(name) };
  }

  private forBlock(name: Word): ForBlock {
    const parser = new Parser(this.tokens);
    const target = this.targets();
    this.tokens.expect('in');
    const items = parser.tuple(true);
    const condition: Node | undefined = this.tokens.accept('if') ? parser.expression() : undefined;
    const body = this.body(name, ['else', 'endfor']);
    return { kind: 'for', target, items, condition, body, otherwise: this.ending(name) };
  }

  private targets(): Target {
    const targets = [this.target()];
    if (!this.tokens.at(',')) return targets[0]!;
    while (this.tokens.accept(',') && !this.tokens.at(')')) targets.push(this.target());
    return targets;
  }

  private target(): Target {
    if (this.tokens.accept('(')) {
      const inner = this.tokens.nested(() => this.targets());
      this.tokens.expect(')');
      return inner;
    }
    const name = this.tokens.name('a name for the item');
    if (name.text === 'loop' || CONSTANTS.has(name.text)) throw new Fault(`an item cannot be named ${name.text}`, name);
    return name.text;
  }

  private body(block: Word, stops: string[]): Part[] {
    this.tokens.accept(':');
    this.close('%}');
    return this.parts(block, stops);
  }

  /** Reads the `else` part, if there is one, and the end tag. */
  private ending(block: Word): Part[] {
    const otherwise = this.tokens.accept('else') ? this.body(block, [`end${block.text}`]) : [];
    this.tokens.next();
    this.close('%}');
    return otherwise;
  }

  private open(closer: Closer): Parser {
    if (!this.source.includes(closer, this.offset)) this.unclosed(closer);
    this.tokens = new Tokens(tokenize(this.source, this.offset, closer));
    return new Parser(this.tokens);
  }

  private close(closer: Closer): void {
    const { kind, text, end } = this.tokens.current;
    if (kind !== 'end' || text === '') this.tokens.fail(`'${closer}'`);
    this.resume(end, text !== closer);
  }

  private resume(offset: number, mayTrim = true): void {
    this.offset = offset;
    this.trimsNext = mayTrim && this.source[offset - 3] === '-';
  }

  private unclosed(closer: string): never {
    const opener = this.source.slice(this.opener.start, this.opener.start + 2);
    throw new Fault(`'${opener}' has no '${closer}'; to write it as text, use {{ '${opener}' }}`, this.opener);
  }
}

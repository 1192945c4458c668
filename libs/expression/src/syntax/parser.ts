import { Fault } from '../error.js';
import type { Argument, ArithmeticOperator, Comparison, Node, NodeOf, Shape, Word } from './ast.js';
import { tokenize } from './lexer.js';
import { Tokens } from './tokens.js';

export const CONSTANTS = new Map<string, boolean | null>([
  ['true', true],
  ['True', true],
  ['false', false],
  ['False', false],
  ['none', null],
  ['None', null],
  ['null', null],
]);

const COMPARISONS = ['==', '!=', '<', '<=', '>', '>=', 'in'];
const AFTER_TEST = ['and', 'or', 'if', 'else'];

export function parseExpression(source: string): Node {
  const tokens = new Tokens(tokenize(source, 0));
  if (source.trim() === '') throw new Fault('this expression is empty', tokens.current);
  if (tokens.at('{') && tokens.at('{', 1)) {
    throw new Fault('this is a bare expression: write it without {{ and }}', tokens.current);
  }
  const node = new Parser(tokens).expression();
  if (tokens.current.kind !== 'end') tokens.fail('an operator or the end');
  return node;
}

/** Parses by recursive descent, from the loosest binding to the tightest. */
export class Parser {
  constructor(private readonly tokens: Tokens) {}

  expression(): Node {
    return this.tokens.nested(() => {
      const { start } = this.tokens.current;
      let node = this.or();
      while (this.tokens.accept('if')) {
        const condition = this.or();
        const otherwise = this.tokens.accept('else') ? this.expression() : undefined;
        node = this.node(start, { kind: 'conditional', condition, then: node, otherwise });
      }
      return node;
    });
  }

  /** Parses one item or a tuple. In a tag's head `if` belongs to the tag, so the items stop before it. */
  tuple(inTagHead = false): Node {
    const { start } = this.tokens.current;
    const item = (): Node => (inTagHead ? this.or() : this.expression());
    const items = [item()];
    if (!this.tokens.at(',')) return items[0]!;
    while (this.tokens.accept(',') && !this.tokens.at(')') && this.tokens.current.kind !== 'end') items.push(item());
    return this.node(start, { kind: 'list', items, isTuple: true });
  }

  private or(): Node {
    return this.logic('or', () => this.logic('and', () => this.not()));
  }

  private logic(operator: 'and' | 'or', operand: () => Node): Node {
    const { start } = this.tokens.current;
    let left = operand();
    while (this.tokens.accept(operator)) left = this.node(start, { kind: 'logic', operator, left, right: operand() });
    return left;
  }

  private not(): Node {
    const { start } = this.tokens.current;
    if (!this.tokens.accept('not')) return this.comparison();
    return this.node(start, { kind: 'not', operand: this.tokens.nested(() => this.not()) });
  }

  private comparison(): Node {
    const { start } = this.tokens.current;
    const first = this.sum();
    const rest: NodeOf<'compare'>['rest'] = [];
    for (let operator = this.comparator(); operator; operator = this.comparator()) {
      rest.push({ operator, operand: this.sum() });
    }
    return rest.length === 0 ? first : this.node(start, { kind: 'compare', first, rest });
  }

  private comparator(): Word<Comparison> | undefined {
    const { tokens } = this;
    if (COMPARISONS.includes(tokens.current.text)) return tokens.next() as Word as Word<Comparison>;
    if (!tokens.at('not') || !tokens.at('in', 1)) return undefined;
    return { text: 'not in', start: tokens.next().start, end: tokens.next().end };
  }

  private sum(): Node {
    return this.arithmetic(['+', '-'], () => this.concat());
  }

  private concat(): Node {
    const { start } = this.tokens.current;
    const parts = [this.product()];
    while (this.tokens.accept('~')) parts.push(this.product());
    return parts.length === 1 ? parts[0]! : this.node(start, { kind: 'concat', parts });
  }

  /** Unlike Python's, Jinja's `**` groups from the left and binds more loosely than a sign. */
  private product(): Node {
    return this.arithmetic(['*', '/', '//', '%'], () => this.arithmetic(['**'], () => this.filtered()));
  }

  private arithmetic(operators: string[], operand: () => Node): Node {
    const { start } = this.tokens.current;
    let left = operand();
    while (operators.includes(this.tokens.current.text)) {
      const operator = this.tokens.next() as Word as Word<ArithmeticOperator>;
      left = this.node(start, { kind: 'arithmetic', operator, left, right: operand() });
    }
    return left;
  }

  private filtered(): Node {
    const { tokens } = this;
    const { start } = tokens.current;
    let subject = this.signed();
    for (;;) {
      if (tokens.accept('|')) {
        const name = tokens.name("a filter's name");
        subject = this.node(start, { kind: 'filter', subject, name, args: tokens.at('(') ? this.args() : [] });
      } else if (tokens.accept('is')) {
        const isNegated = tokens.accept('not');
        const name = tokens.name("a test's name");
        subject = this.node(start, { kind: 'test', subject, name, args: this.testArgs() });
        if (isNegated) subject = this.node(start, { kind: 'not', operand: subject });
      } else if (tokens.at('.') || tokens.at('[')) {
        throw new Fault('to read from the result of a filter, put it in brackets: (a | first).b', tokens.current);
      } else return subject;
    }
  }

  private testArgs(): Argument[] {
    const { kind, text } = this.tokens.current;
    if (text === '(') return this.args();
    const isValue = kind === 'operator' ? text === '[' || text === '{' : kind !== 'end' && !AFTER_TEST.includes(text);
    return isValue ? [{ kind: 'positional', value: this.postfixed() }] : [];
  }

  private signed(): Node {
    const { tokens } = this;
    if (!tokens.at('-') && !tokens.at('+')) return this.postfixed();
    const operator = tokens.next();
    return this.node(operator.start, { kind: 'sign', operator, operand: tokens.nested(() => this.signed()) });
  }

  private postfixed(): Node {
    const { tokens } = this;
    const { start } = tokens.current;
    let subject = this.primary();
    for (;;) {
      if (tokens.accept('.')) subject = this.node(start, { kind: 'member', subject, key: this.dottedKey() });
      else if (tokens.accept('[')) subject = this.node(start, this.subscript(subject));
      else if (tokens.at('(')) subject = this.node(start, { kind: 'call', callee: subject, args: this.args() });
      else return subject;
    }
  }

  private dottedKey(): Node {
    const { tokens } = this;
    const key = tokens.current.kind === 'number' ? tokens.next() : tokens.name("a key after '.'");
    return this.node(key.start, { kind: 'literal', value: key.value ?? key.text });
  }

  private subscript(subject: Node): Shape {
    const { tokens } = this;
    const bounds = [tokens.at(':') ? undefined : this.expression()];
    while (bounds.length < 3 && tokens.accept(':')) {
      bounds.push(tokens.at(':') || tokens.at(']') ? undefined : this.expression());
    }
    tokens.expect(']');
    return bounds.length === 1 ? { kind: 'member', subject, key: bounds[0]! } : { kind: 'slice', subject, bounds };
  }

  private args(): Argument[] {
    const { tokens } = this;
    let hasKeywords = false;
    tokens.expect('(');
    return tokens.separated(')', (): Argument => {
      if (tokens.current.kind === 'name' && tokens.at('=', 1)) {
        const name = tokens.next().text;
        tokens.next();
        hasKeywords = true;
        return { kind: 'keyword', name, value: this.expression() };
      }
      const kind = tokens.accept('*') ? '*' : tokens.accept('**') ? '**' : 'positional';
      if (kind === 'positional' && hasKeywords) tokens.fail('name=value after another named argument');
      hasKeywords ||= kind === '**';
      return { kind, value: this.expression() };
    });
  }

  private primary(): Node {
    const { start } = this.tokens.current;
    if (this.tokens.at('(') && !this.tokens.at(')', 1)) {
      this.tokens.next();
      const inner = this.tuple();
      this.tokens.expect(')');
      return inner;
    }
    return this.node(start, this.atom());
  }

  private atom(): Shape {
    const { tokens } = this;
    const { kind } = tokens.current;
    if (kind === 'number') return { kind: 'literal', value: tokens.next().value! };
    if (kind === 'string') {
      let value = '';
      while (tokens.current.kind === 'string') value += String(tokens.next().value);
      return { kind: 'literal', value };
    }
    if (tokens.accept('{')) return { kind: 'mapping', entries: tokens.separated('}', () => this.entry()) };
    const isTuple = tokens.accept('(');
    if (isTuple || tokens.accept('[')) {
      return { kind: 'list', items: tokens.separated(isTuple ? ')' : ']', () => this.expression()), isTuple };
    }
    const name = tokens.name('a value').text;
    const value = CONSTANTS.get(name);
    return value === undefined ? { kind: 'name', name } : { kind: 'literal', value };
  }

  private entry(): [Node, Node] {
    const key = this.expression();
    this.tokens.expect(':');
    return [key, this.expression()];
  }

  private node(start: number, shape: Shape): Node {
    return Object.assign(shape, this.tokens.since(start));
  }
}

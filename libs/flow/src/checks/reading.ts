import { expressionTree, TEMPLATE_LOOP_KEYS, templateTree, type Syntax } from '#libs/expression';
import { quote } from '#libs/json';
import { attributeOf, guardsItsSubject, shapeOfFiltered, textOf } from './filter-shapes.js';
import type { Lack } from './lacks.js';
import { fieldOf, guess, itemOf, listOf, mappingOf, NULL, shapeOfValues, union, UNKNOWN, type Shape } from './shape.js';

type Node = Syntax.Node;

/** A stance says what surrounds a part of an expression. */
export interface Stance {
  /** `default`, `is defined` or their like would catch an undefined value here. */
  isGuarded?: boolean;
  /** The value decides whether other parts are evaluated. */
  isCondition?: boolean;
  /** This part is evaluated only if a condition allows. */
  isConditional?: boolean;
}

export interface FieldRead extends Lack, Stance {
  offset: number;
}

export interface NameRead extends Stance {
  root: string;
  /** This is the constant key after the name, if there is one. */
  key: string | undefined;
  offset: number;
}

/** The compiler refuses an expression that is deeper than this. */
const DEPTH_MAX = 500;
/** One reading may start another, to learn a shape, so they share the count that guards the stack. */
let depth = 0;

/** Follows the shapes of values through one expression or template, and notes what the text reads. */
export class Reading {
  readonly lacks: FieldRead[] = [];
  readonly names: NameRead[] = [];
  /** A condition asks whether these fields exist, so a read of one may never be reached. */
  readonly tested = new Set<string>();
  /** Only an expression has a known shape. */
  shape = UNKNOWN;
  private readonly locals: [name: string, shape: Shape][] = [];

  constructor(
    private readonly source: string,
    private readonly shapeOfRoot: (name: string) => Shape,
  ) {}

  /** A text that does not parse is reported elsewhere, and reads nothing. */
  read(holds: 'expression' | 'template', stance: Stance = {}): this {
    const tree = holds === 'expression' ? expressionTree(this.source) : templateTree(this.source);
    if (Array.isArray(tree)) this.parts(tree, stance);
    else if (tree) this.shape = this.node(tree, stance);
    return this;
  }

  private parts(parts: Syntax.Part[], stance: Stance): void {
    const inner = { ...stance, isConditional: true };
    for (const part of parts) {
      if (part.kind === 'placeholder') this.node(part.value, stance);
      if (part.kind === 'for') this.forBlock(part, inner);
      for (const { condition, body } of part.kind === 'if' ? part.branches : []) {
        this.node(condition, { ...inner, isCondition: true });
        this.parts(body, inner);
      }
      if (part.kind === 'if' || part.kind === 'for') this.parts(part.otherwise, inner);
    }
  }

  private forBlock({ target, items, condition, body }: Syntax.ForBlock, stance: Stance): void {
    // The items of a list that is written out may be undefined, for the block to test.
    const item = itemOf(this.node(items, { ...stance, isCondition: true, isGuarded: items.kind === 'list' }));
    const outer = this.locals.length;
    if (typeof target === 'string') this.locals.push([target, item]);
    else for (const name of namesIn(target)) this.locals.push([name, UNKNOWN]);
    if (condition) this.node(condition, { ...stance, isCondition: true });
    this.locals.push(['loop', UNKNOWN]);
    this.parts(body, stance);
    this.locals.length = outer;
  }

  private node(node: Node, stance: Stance, key?: string): Shape {
    if (depth > DEPTH_MAX) return UNKNOWN;
    depth++;
    const shape = node.kind === 'name' ? this.name(node, stance, key) : this.operation(node, stance);
    depth--;
    return shape;
  }

  private name({ name, start }: Syntax.NodeOf<'name'>, stance: Stance, key: string | undefined): Shape {
    // Inside a `for`, a key that Jinja's `loop` lacks is read from the flow's `loop`.
    const isFlowLoop = name === 'loop' && key !== undefined && !TEMPLATE_LOOP_KEYS.includes(key);
    const local = isFlowLoop ? undefined : this.locals.findLast(([bound]) => bound === name);
    if (local) return local[1];
    this.names.push({ root: name, key, offset: start, ...stance });
    return this.shapeOfRoot(name);
  }

  private operation(node: Exclude<Node, { kind: 'name' }>, stance: Stance): Shape {
    const read = (child: Node | undefined): Shape => (child ? this.node(child, stance) : NULL);
    const perhaps = (child: Node | undefined): Shape =>
      child ? this.node(child, { ...stance, isConditional: true }) : NULL;
    const test = (child: Node): Shape => this.node(child, { ...stance, isCondition: true });
    switch (node.kind) {
      case 'literal':
        return shapeOfValues([node.value]);
      case 'member':
        return this.member(node, stance);
      case 'filter':
      case 'test':
        return this.filter(node, stance);
      case 'call':
        return this.call(node, stance);
      case 'list': {
        const item = union(node.items.map(read));
        return listOf(() => item);
      }
      case 'mapping': {
        const fields = node.entries.map(([key, value]) => [read(key) && textOf(key), read(value)] as const);
        const named = fields.filter((field): field is [string, Shape] => field[0] !== undefined);
        return named.length === fields.length ? mappingOf(named) : UNKNOWN;
      }
      case 'slice':
        node.bounds.forEach(read);
        return read(node.subject);
      case 'logic':
        return union([test(node.left), perhaps(node.right)]);
      case 'conditional':
        test(node.condition);
        return union([perhaps(node.then), perhaps(node.otherwise)]);
      case 'arithmetic': {
        const both = union([read(node.left), read(node.right)]);
        return node.operator.text === '+' && both.forms.every(({ kind }) => kind === 'list') ? both : UNKNOWN;
      }
      case 'compare':
        // `'name' in inputs` asks whether a field exists.
        if (node.rest[0]!.operator.text.endsWith('in')) this.noteTested(textOf(node.first));
        [node.first, ...node.rest.map(({ operand }) => operand)].forEach(read);
        return UNKNOWN;
      case 'concat':
        node.parts.forEach(read);
        return UNKNOWN;
      case 'not':
      case 'sign':
        read(node.operand);
        return UNKNOWN;
    }
  }

  private member({ subject, key }: Syntax.NodeOf<'member'>, stance: Stance): Shape {
    const name = textOf(key);
    const shape = this.node(subject, stance, name);
    if (name !== undefined) return this.field(shape, name, this.quoted(subject), key.start, stance);
    this.node(key, stance);
    return itemOf(shape);
  }

  private field(shape: Shape, name: string, subject: string, offset: number, stance: Stance): Shape {
    const { shape: found, lack } = fieldOf(shape, name);
    if (lack === undefined) return found;
    this.lacks.push({ subject, shape, name, isCertain: lack === 'certain', offset, ...stance });
    if (stance.isGuarded && stance.isCondition) this.noteTested(name);
    return found;
  }

  private filter(node: Syntax.NodeOf<'filter' | 'test'>, stance: Stance): Shape {
    const subject = this.node(node.subject, guardsItsSubject(node) ? { ...stance, isGuarded: true } : stance);
    const args = node.args.map(({ value }) => this.node(value, { ...stance, isConditional: true }));
    if (node.kind === 'test') return UNKNOWN;
    const attribute = attributeOf(node);
    if (attribute === undefined) return shapeOfFiltered(node, subject, args);
    const own = attribute.isGuarded ? { ...stance, isGuarded: true, isCondition: true } : stance;
    let picked = itemOf(subject);
    let label = `An item of ${this.quoted(node.subject)}`;
    for (const name of attribute.path) {
      picked = /^\d+$/.test(name) ? itemOf(picked) : this.field(picked, name, label, attribute.offset, own);
      label = quote(name);
    }
    return shapeOfFiltered(node, subject, args, attribute.isGuarded ? guess(picked) : picked);
  }

  private call({ callee, args }: Syntax.NodeOf<'call'>, stance: Stance): Shape {
    for (const { value } of args) this.node(value, stance);
    if (callee.kind === 'name') return UNKNOWN;
    const isMethod = callee.kind === 'member' && textOf(callee.key) !== undefined;
    const subject = this.node(isMethod ? callee.subject : callee, stance);
    const key = isMethod && textOf(callee.key) === 'get' && args[0]?.kind === 'positional' ? args[0].value : undefined;
    const name = textOf(key);
    if (!isMethod || name === undefined) return UNKNOWN;
    const found = this.field(subject, name, this.quoted(callee.subject), key!.start, { ...stance, isGuarded: true });
    return args.length === 1 ? found : guess(found);
  }

  private noteTested(name: string | undefined): void {
    if (name !== undefined) this.tested.add(name);
  }

  private quoted({ start, end }: Node): string {
    return quote(this.source.slice(start, end));
  }
}

function namesIn(target: Syntax.Target): string[] {
  return typeof target === 'string' ? [target] : target.flatMap(namesIn);
}

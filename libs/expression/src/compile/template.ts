import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import { itemsOf, sparseItemsOf } from '../runtime/access.js';
import { Evaluation, execute, reserveItems, spend } from '../runtime/evaluation.js';
import { toText } from '../runtime/text.js';
import { OMITTED, Undefined, type Value } from '../runtime/value.js';
import { isTrue, toJson } from '../runtime/conversions.js';
import type { ForBlock, IfBlock, Node, Part, Placeholder, Target } from '../syntax/ast.js';
import { isTemplate, parseTemplate } from '../syntax/template-parser.js';
import type { Template, TemplateOptions } from '../types.js';
import { resultOf } from './expression.js';
import { ForLoop } from './for-loop.js';
import { compileNode } from './nodes.js';
import { type Encoding, Output, UrlOutput } from './output.js';
import { Unit } from './unit.js';

/** An iteration of a `for` costs one operation, plus one for every so many syntax nodes in its body. */
const NODES_PER_OPERATION = 4;

type Writer = (evaluation: Evaluation, output: Output) => void;
type Assigner = (locals: Value[], item: Value) => void;

export function compileTemplate(source: string, options: TemplateOptions = {}): Template {
  if (!isTemplate(source)) return { source, references: [], helpers: [], render: () => source };
  const unit = new Unit(source, compileNode);
  const body = unit.build(() => new TemplateCompiler(unit, options).template(parseTemplate(source)));
  return {
    source,
    references: unit.references,
    helpers: unit.helpers,
    render: (scope, renderOptions) => execute(new Evaluation(unit, scope, renderOptions), body),
  };
}

class TemplateCompiler {
  /** These syntax nodes are in loops that count their own cost, so an outer loop must not count them again. */
  private nodesInLoops = 0;

  constructor(
    private readonly unit: Unit,
    private readonly options: TemplateOptions,
  ) {}

  template(parts: Part[]): (evaluation: Evaluation) => Json | undefined {
    const [first] = parts;
    if (first?.kind === 'placeholder' && first.start === 0 && first.end === this.unit.end) return this.exact(first);
    const write = this.parts(parts);
    const { url } = this.options;
    return (evaluation) => {
      const output = url ? new UrlOutput() : new Output();
      write(evaluation, output);
      return output.text;
    };
  }

  private exact(placeholder: Placeholder): (evaluation: Evaluation) => Json | undefined {
    const { unit } = this;
    const code = unit.compile(placeholder.value);
    const { usesSecret } = unit;
    const allowsMissing = this.options.missing === 'empty';
    return (evaluation) => {
      const value = code(evaluation);
      if (allowsMissing && value instanceof Undefined) return undefined;
      const result = value === OMITTED ? '' : resultOf(value, evaluation, unit);
      if (usesSecret) evaluation.options?.onSecretValue?.(result);
      return result;
    };
  }

  private parts(parts: Part[]): Writer {
    const writers = parts.map((part) => this.part(part));
    return (evaluation, output) => {
      for (const write of writers) write(evaluation, output);
    };
  }

  private part(part: Part): Writer {
    this.unit.nodes++;
    if (part.kind === 'text') return (_, output) => output.write(part.text);
    if (part.kind === 'placeholder') return this.placeholder(part);
    return part.kind === 'if' ? this.ifBlock(part) : this.forBlock(part);
  }

  private placeholder(placeholder: Placeholder): Writer {
    const { unit } = this;
    const { secretReads, urlencodes } = unit;
    const code = unit.compile(placeholder.value);
    const isSecret = unit.secretReads > secretReads;
    const allowsMissing = this.options.missing === 'empty';
    let encoding: Encoding = unit.urlencodes > urlencodes ? 'has urlencode' : 'plain';
    if (endsInSafe(placeholder.value)) encoding = 'safe';
    return (evaluation, output) => {
      const given = code(evaluation);
      const value = allowsMissing && given instanceof Undefined ? null : toJson(given);
      evaluation.site = placeholder;
      const text = toText(value);
      const written = output.encode(text, encoding, evaluation);
      output.write(written);
      if (isSecret) for (const form of new Set([value, text, written])) evaluation.options?.onSecretValue?.(form);
    };
  }

  private ifBlock(block: IfBlock): Writer {
    const branches = block.branches.map(({ condition, body }) => ({
      condition: this.unit.compile(condition),
      write: this.parts(body),
    }));
    const otherwise = this.parts(block.otherwise);
    return (evaluation, output) => {
      const chosen = branches.find(({ condition }) => isTrue(condition(evaluation)));
      (chosen?.write ?? otherwise)(evaluation, output);
    };
  }

  private forBlock(block: ForBlock): Writer {
    const { unit } = this;
    const { secretReads } = unit;
    const source = unit.compile(block.items);
    const isSecret = unit.secretReads > secretReads;
    const outerLocals = unit.locals.length;
    const outerNodes = unit.nodes - this.nodesInLoops;
    const assign = this.target(block.target, isSecret);
    const condition = block.condition && unit.compile(block.condition);
    const loopSlot = this.declare('loop', unit.secretReads > secretReads);
    const body = this.parts(block.body);
    const bodyNodes = unit.nodes - this.nodesInLoops - outerNodes;
    this.nodesInLoops += bodyNodes;
    unit.locals.length = outerLocals;
    const otherwise = this.parts(block.otherwise);

    const write: Writer = (evaluation, output) => {
      const locals = (evaluation.locals ??= []);
      const enter = (item: Value): void => {
        evaluation.site = block.items;
        assign(locals, item);
      };
      const given = source(evaluation);
      evaluation.site = block.items;
      let items = sparseItemsOf(given === OMITTED ? [] : given);
      spend(items.length * (1 + bodyNodes / NODES_PER_OPERATION));
      if (condition) {
        items = items.filter((item) => {
          enter(item);
          return isTrue(condition(evaluation));
        });
        reserveItems(items.length);
      }
      if (items.length === 0) return otherwise(evaluation, output);
      const loop = (locals[loopSlot] = new ForLoop(items));
      for (; loop.index < items.length; loop.index++) {
        enter(items[loop.index] as Value);
        body(evaluation, output);
      }
    };
    return isSecret ? reportingAllOutput(write) : write;
  }

  private target(target: Target, isSecret: boolean): Assigner {
    this.unit.nodes++;
    if (typeof target === 'string') {
      const slot = this.declare(target, isSecret);
      return (locals, item) => void (locals[slot] = item);
    }
    const assigners = target.map((inner) => this.target(inner, isSecret));
    return (locals, item) => {
      const values = itemsOf(toJson(item));
      if (values.length !== assigners.length)
        throw new Fault(`each item must hold ${assigners.length} values to unpack`);
      assigners.forEach((assign, index) => assign(locals, values[index]!));
    };
  }

  private declare(name: string, isSecret: boolean): number {
    const slot = this.unit.locals.length;
    this.unit.locals.push({ name, slot, isSecret });
    return slot;
  }
}

/** A loop over a secret may write it in pieces too short to be masked, so all that the loop wrote is reported too. */
function reportingAllOutput(write: Writer): Writer {
  return (evaluation, output) => {
    const before = output.text;
    output.text = '';
    write(evaluation, output);
    const written = output.text;
    output.text = before;
    if (written === '') return;
    output.write(written);
    evaluation.options?.onSecretValue?.(written);
  };
}

/** Tells whether the source ends in `| safe`. `a ~ b | safe` does, though the filter applies to `b` alone. */
function endsInSafe(node: Node): boolean {
  if (node.kind === 'filter') return node.name.text === 'safe';
  let last: Node | undefined;
  if (node.kind === 'concat') last = node.parts.at(-1);
  else if (node.kind === 'conditional') last = node.otherwise;
  else if (node.kind === 'arithmetic' || node.kind === 'logic') last = node.right;
  return last?.end === node.end && endsInSafe(last);
}

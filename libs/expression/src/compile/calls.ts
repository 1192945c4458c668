import { binder, type Builtin, type Keywords, NO_KEYWORDS } from '../builtins/builtin.js';
import { FILTERS, TESTS } from '../builtins/filters.js';
import { FUNCTIONS } from '../builtins/functions.js';
import { callMethod } from '../builtins/methods.js';
import { Fault, type Span } from '../error.js';
import { suggestion } from '../nearest.js';
import { iterate } from '../runtime/access.js';
import { type Evaluation, reserve, reserveItems, type Site } from '../runtime/evaluation.js';
import { Undefined, type Value } from '../runtime/value.js';
import { asMapping, asString, describeType, keysOf, show, toJson } from '../runtime/conversions.js';
import type { Argument, Node, NodeOf } from '../syntax/ast.js';
import type { HelperName } from '../types.js';
import { clip } from '../wording.js';
import { ForLoop } from './for-loop.js';
import { checkLiteralArguments } from './literal-arguments.js';
import type { Code, Unit } from './unit.js';

const HELPER_NAMES: string[] = ['secret', 'env', 'file'] satisfies HelperName[];
const NO_ARGS: Value[] = [];
const bindName = binder('name');

/** These filters take the name of another filter or of a test, in the argument with the given index. */
const NAMING_ARGUMENTS = new Map<string, ['filter' | 'test', number]>([
  ['map', ['filter', 0]],
  ['select', ['test', 0]],
  ['reject', ['test', 0]],
  ['selectattr', ['test', 1]],
  ['rejectattr', ['test', 1]],
]);

type Callee = (subject: Value, args: Value[], keywords: Keywords, evaluation: Evaluation) => Value;

export function compileFilter(node: NodeOf<'filter' | 'test'>, unit: Unit): Code {
  const subject = unit.compile(node.subject);
  const { name } = node;
  const builtin = resolve(node.kind, name.text, name, unit);
  const naming = node.kind === 'filter' ? NAMING_ARGUMENTS.get(name.text) : undefined;
  const named = naming && node.args[naming[1]];
  if (named?.kind === 'positional' && named.value.kind === 'literal' && typeof named.value.value === 'string') {
    resolve(naming![0], named.value.value, named.value, unit);
    checkLiteralArguments(named.value.value, node.args.slice(naming![1] + 1));
  }
  checkLiteralArguments(name.text, node.args);
  const isCounter =
    node.kind === 'filter' && (name.text === 'int' || name.text === 'float') && isVariable(node.subject);
  return invoke(builtin, isCounter ? nullIfUnset(subject) : subject, node.args, siteOf(node, name.text), unit);
}

/** Whether the node is `run.vars.NAME` or `vars.NAME`. Any other missing value is more likely a mistake than a zero. */
function isVariable(node: Node): boolean {
  if (node.kind !== 'member') return false;
  const { subject } = node;
  if (subject.kind !== 'member') return subject.kind === 'name' && subject.name === 'vars';
  const isVars = subject.key.kind === 'literal' && subject.key.value === 'vars';
  return isVars && subject.subject.kind === 'name' && subject.subject.name === 'run';
}

function nullIfUnset(variable: Code): Code {
  return (evaluation) => {
    const value = variable(evaluation);
    return value instanceof Undefined ? null : value;
  };
}

function resolve(kind: 'filter' | 'test', name: string, span: Span, unit: Unit): Builtin {
  const builtins = kind === 'filter' ? FILTERS : TESTS;
  const builtin = builtins.get(name);
  if (!builtin) throw new Fault(`unknown ${kind} '${clip(name, 60)}'${suggestion(name, builtins.keys())}`, span);
  if (name === 'urlencode') unit.urlencodes++;
  return builtin;
}

export function compileCall(node: NodeOf<'call'>, unit: Unit): Code {
  const { callee } = node;
  if (callee.kind === 'name' && !unit.local(callee.name)) {
    return invoke(resolveFunction(callee, node.args, unit), () => null, node.args, siteOf(node, callee.name), unit);
  }
  if (callee.kind !== 'member' || callee.key.kind !== 'literal' || typeof callee.key.value !== 'string') {
    return invoke(refuseCall, unit.compile(callee), node.args, node, unit);
  }
  const name = callee.key.value;
  const method: Callee = (subject, args, keywords) =>
    subject instanceof ForLoop && (name === 'cycle' || name === 'changed')
      ? subject.call(name, args, keywords)
      : callMethod(subject, name, args, keywords);
  return invoke(method, unit.compile(callee.subject), node.args, siteOf(node, `${clip(name, 60)}()`), unit);
}

function refuseCall(subject: Value): never {
  throw new Fault(`${describeType(toJson(subject))} cannot be called`);
}

function resolveFunction(callee: NodeOf<'name'>, args: Argument[], unit: Unit): Callee {
  const { name } = callee;
  const builtin = FUNCTIONS.get(name);
  if (builtin) return builtin;
  if (!HELPER_NAMES.includes(name)) {
    const filter = name === 'len' ? 'length' : name === 'str' ? 'string' : name;
    const hint = FILTERS.has(filter)
      ? `; use the filter: value | ${filter}`
      : suggestion(name, [...FUNCTIONS.keys(), ...HELPER_NAMES]);
    throw new Fault(`unknown function '${clip(name, 60)}'${hint}`, callee);
  }
  unit.helpers.push({ name: name as HelperName, offset: callee.start });
  if (name === 'secret') unit.secretReads++;
  return helper(name as HelperName, args[0]?.value.kind === 'literal');
}

function helper(name: HelperName, isNameWritten: boolean): Callee {
  return (_, args, keywords, { options, program }) => {
    const argument = asString(toJson(bindName(args, keywords)[0]!));
    if (!options?.helpers) throw new Fault("it can be used only in a step's params");
    let text: string;
    try {
      text = options.helpers[name](argument);
    } catch (error) {
      // The helper's message is likely to quote its argument, which may have been made from a secret.
      if (program.usesSecret && !isNameWritten) throw new Fault('the secret, variable or file cannot be read');
      throw new Fault((error as Partial<Error> | undefined)?.message ?? String(error));
    }
    reserve(text.length);
    return text;
  };
}

function siteOf({ start, end }: Node, label: string): Site {
  return { start, end, label };
}

function invoke(callee: Callee, subject: Code, args: Argument[], site: Site, unit: Unit): Code {
  const compiled = args.map((argument) => ({ argument, code: unit.compile(argument.value) }));
  if (args.every((argument) => argument.kind === 'positional')) {
    return (evaluation) => {
      const value = subject(evaluation);
      const values = compiled.length === 0 ? NO_ARGS : compiled.map(({ code }) => code(evaluation));
      evaluation.site = site;
      return callee(value, values, NO_KEYWORDS, evaluation);
    };
  }
  return (evaluation) => {
    const value = subject(evaluation);
    const values: Value[] = [];
    const keywords = new Map<string, Value>();
    for (const { argument, code } of compiled) {
      const given = code(evaluation);
      evaluation.site = site;
      collect(argument, given, values, keywords);
    }
    return callee(value, values, keywords, evaluation);
  };
}

function collect(argument: Argument, value: Value, values: Value[], keywords: Map<string, Value>): void {
  const name = (key: string, named: Value): void => {
    if (keywords.has(key)) throw new Fault(`the argument ${show(key)} is given twice`);
    keywords.set(key, named);
  };
  if (argument.kind === 'positional') values.push(value);
  else if (argument.kind === 'keyword') name(argument.name, value);
  else if (argument.kind === '*') {
    const items = iterate(toJson(value));
    reserveItems(items.length);
    for (const item of items) values.push(item);
  } else {
    const mapping = asMapping(toJson(value));
    for (const key of keysOf(mapping)) name(key, mapping[key]!);
  }
}

import type { BigInteger } from '#libs/json';
import type { Span } from '../error.js';

export type ArithmeticOperator = '+' | '-' | '*' | '/' | '//' | '%' | '**';
export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=' | 'in' | 'not in';

/** A word is a name or an operator, with its place in the source. */
export interface Word<Text extends string = string> extends Span {
  text: Text;
}

export type Argument =
  { kind: 'positional' | '*' | '**'; value: Node } | { kind: 'keyword'; name: string; value: Node };

export type Shape =
  | { kind: 'literal'; value: null | boolean | number | string | BigInteger }
  | { kind: 'name'; name: string }
  | { kind: 'list'; items: Node[]; isTuple: boolean }
  | { kind: 'mapping'; entries: [Node, Node][] }
  | { kind: 'member'; subject: Node; key: Node }
  | { kind: 'slice'; subject: Node; bounds: (Node | undefined)[] }
  | { kind: 'call'; callee: Node; args: Argument[] }
  | { kind: 'filter'; subject: Node; name: Word; args: Argument[] }
  | { kind: 'test'; subject: Node; name: Word; args: Argument[] }
  | { kind: 'not'; operand: Node }
  | { kind: 'sign'; operator: Word; operand: Node }
  | { kind: 'arithmetic'; operator: Word<ArithmeticOperator>; left: Node; right: Node }
  | { kind: 'logic'; operator: 'and' | 'or'; left: Node; right: Node }
  | { kind: 'concat'; parts: Node[] }
  | { kind: 'compare'; first: Node; rest: { operator: Word<Comparison>; operand: Node }[] }
  | { kind: 'conditional'; condition: Node; then: Node; otherwise: Node | undefined };

export type Node = Shape & Span;
export type NodeOf<Kind extends Node['kind']> = Extract<Node, { kind: Kind }>;

/** A `for` binds one name, or the names that an item is unpacked into. */
export type Target = string | Target[];

export interface Placeholder extends Span {
  kind: 'placeholder';
  value: Node;
}

export interface IfBlock {
  kind: 'if';
  branches: { condition: Node; body: Part[] }[];
  otherwise: Part[];
}

export interface ForBlock {
  kind: 'for';
  target: Target;
  items: Node;
  condition: Node | undefined;
  body: Part[];
  otherwise: Part[];
}

export type Part = { kind: 'text'; text: string } | Placeholder | IfBlock | ForBlock;

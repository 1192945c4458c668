import type { Json } from '#libs/json';

/** A mapping whose entries are looked up when read, so that `steps.a` never builds all of `steps`. */
export abstract class LazyMapping {
  abstract get(key: string): Json | LazyMapping | undefined;
  abstract keys(): Iterable<string>;
}

/** The root names that an expression can read. */
export interface Scope {
  get(name: string): Json | LazyMapping | undefined;
}

export type HelperName = 'secret' | 'env' | 'file';

/** Each gives the text, or throws an error whose message says why it cannot. */
export type Helpers = Record<HelperName, (name: string) => string>;

/** A free name that is read, with the constant keys after it: `steps.a.output[i].b` has the path `a`, `output`. */
export interface Reference {
  root: string;
  path: string[];
  offset: number;
}

export interface HelperUse {
  name: HelperName;
  offset: number;
}

export interface Analysis {
  readonly source: string;
  /** Without the globals, the helpers and the names that a template's own `for` binds. */
  readonly references: readonly Reference[];
  readonly helpers: readonly HelperUse[];
}

/** Results share structure with the scope's values, which are never changed. */
export interface Expression extends Analysis {
  evaluate(scope: Scope): Json;
}

export interface TemplateOptions {
  /** `empty`: a placeholder whose final value is undefined writes nothing, instead of failing. */
  missing?: 'error' | 'empty';
  /** The template is a URL, so placeholders after its very start are percent-encoded. */
  url?: boolean;
}

export interface RenderOptions {
  helpers?: Helpers;
  /** Told of every placeholder value that was derived from `secret()`, and of the text written for it. */
  onSecretValue?: (value: Json) => void;
}

export interface Template extends Analysis {
  /** Exactly one placeholder keeps its value's type, and under `missing: empty` may give undefined. */
  render(scope: Scope, options?: RenderOptions): Json | undefined;
}

/** A value whose strings, at any depth, are templates. */
export interface ValueTemplate {
  readonly references: readonly Reference[];
  render(scope: Scope, options?: RenderOptions): Json | undefined;
}

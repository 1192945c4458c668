import type { Json } from '#libs/json';

/** A lazy mapping looks entries up when they are read, so that `steps.a` never builds all of `steps`. */
export abstract class LazyMapping {
  abstract get(key: string): Json | LazyMapping | undefined;
  abstract keys(): Iterable<string>;
}

/** A scope holds the root names that an expression can read. */
export interface Scope {
  get(name: string): Json | LazyMapping | undefined;
}

export type HelperName = 'secret' | 'env' | 'file';

/** Each helper gives a text, or throws an error whose message says why it cannot. */
export type Helpers = Record<HelperName, (name: string) => string>;

/** A reference is a free name with the constant keys after it: `steps.a.output[i].b` has the path `a`, `output`. */
export interface Reference {
  root: string;
  path: string[];
  /** The keys after the path, as far as each is a constant or another reference: `i` and `b` in the example. */
  picks?: (string | number | Reference)[];
  offset: number;
}

export interface HelperUse {
  name: HelperName;
  offset: number;
}

export interface Analysis {
  readonly source: string;
  /** The references omit the globals, the helpers and the names that a template's own `for` binds. */
  readonly references: readonly Reference[];
  readonly helpers: readonly HelperUse[];
}

/** Results share structure with the scope's values, which are never changed. */
export interface Expression extends Analysis {
  evaluate(scope: Scope): Json;
}

export interface TemplateOptions {
  /** With `empty`, a placeholder whose final value is undefined writes nothing, instead of failing. */
  missing?: 'error' | 'empty';
  /** The template is a URL, so placeholders after its very start are percent-encoded. */
  url?: boolean;
}

export interface RenderOptions {
  helpers?: Helpers;
  /** Receives every placeholder value that was derived from `secret()`, and the text written for it. */
  onSecretValue?: (value: Json) => void;
}

export interface Template extends Analysis {
  /** A template that is one placeholder keeps its value's type, and under `missing: empty` may give undefined. */
  render(scope: Scope, options?: RenderOptions): Json | undefined;
}

/** Every string in such a value, at any depth, is a template. */
export interface ValueTemplate {
  readonly references: readonly Reference[];
  render(scope: Scope, options?: RenderOptions): Json | undefined;
}

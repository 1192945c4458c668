import { DEPTH_MAX, isContainer, setKey, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { ExpressionError } from '../error.js';
import { isTemplate } from '../syntax/template-parser.js';
import type { Reference, RenderOptions, Scope, TemplateOptions, ValueTemplate } from '../types.js';
import { compileTemplate } from './template.js';

type Render = (scope: Scope, options?: RenderOptions) => Json | undefined;

/** Compiles the strings of a value, at any depth. Keys are never templates. */
export function compileValue(value: Json, options?: TemplateOptions): ValueTemplate {
  const references: Reference[] = [];

  /** Gives undefined for a value that holds no template. */
  const compile = (part: Json, depth: number): Render | undefined => {
    if (typeof part === 'string' && isTemplate(part)) {
      const template = compileTemplate(part, options);
      for (const reference of template.references) references.push(reference);
      return (scope, renderOptions) => template.render(scope, renderOptions);
    }
    if (!isContainer(part)) return undefined;
    checkDepth(depth);
    const children = Object.values(part);
    const compiled = children.map((child) => compile(child, depth + 1));
    if (compiled.every((render) => !render)) return undefined;
    const renders = compiled.map((render, index) => render ?? ((): Json => children[index]!));
    return Array.isArray(part) ? renderList(renders) : renderMapping(Object.keys(part), renders);
  };

  return { references, render: compile(value, 0) ?? (() => value) };
}

function renderList(renders: Render[]): Render {
  return (scope, options) => renders.map((render) => render(scope, options) ?? null);
}

function renderMapping(keys: string[], renders: Render[]): Render {
  return (scope, options) => {
    const mapping: JsonObject = {};
    for (let index = 0; index < keys.length; index++) {
      const value = renders[index]!(scope, options);
      if (value !== undefined) setKey(mapping, keys[index]!, value);
    }
    return mapping;
  };
}

/** Finds the strings of a value that hold template markup, with their paths. */
export function templatesIn(value: Json): { path: JsonPath; source: string }[] {
  const found: { path: JsonPath; source: string }[] = [];
  const path: JsonPath = [];
  const visit = (part: Json): void => {
    if (typeof part === 'string' && isTemplate(part)) found.push({ path: [...path], source: part });
    if (!isContainer(part)) return;
    checkDepth(path.length);
    for (const [key, child] of Array.isArray(part) ? part.entries() : Object.entries(part)) {
      path.push(key);
      visit(child);
      path.pop();
    }
  };
  visit(value);
  return found;
}

function checkDepth(depth: number): void {
  if (depth === DEPTH_MAX) throw new ExpressionError(`the value is nested more than ${DEPTH_MAX} deep`, '', 0, 0);
}

import {
  compileTemplate,
  compileValue,
  LazyMapping,
  templatesIn,
  toText,
  type Reference,
  type Scope,
} from '#libs/expression';
import { getKey, isJsonObject, setKey, type Json, type JsonObject } from '#libs/json';
import type { PlanCall } from '#libs/flow';
import type { LateParams } from './attempt.js';
import { ValueError } from './decide/value-error.js';
import type { Params } from './events.js';

type Render = (scope: Scope) => Json | undefined;

const LIMIT_KEY_LENGTH_MAX = 256;

/** Renders the key of a call's limit, and its `params`, all but the templates that use a helper, which wait until the handler runs. */
export class ParamsTemplate {
  readonly references: Reference[] = [];
  readonly #entries: [name: string, render: Render][];
  readonly #late: LateParams['templates'] = [];
  readonly #lateReferences: Reference[] = [];
  readonly #limitKey: Render | undefined;

  constructor(
    call: PlanCall,
    private readonly missing: LateParams['missing'],
  ) {
    this.#entries = Object.entries(call.params).map(([name, value]) => {
      const url = call.handler === 'http' && name === 'url';
      return [name, this.#compile(value, [name], url)];
    });
    this.#limitKey = call.limit && this.#compile(call.limit.key, [], false);
  }

  /** `given` replaces saved parameters, whose templates are then not evaluated. */
  render(scope: Scope, given?: JsonObject): Params {
    const rendered = this.#renderParams(scope, given);
    if (!this.#limitKey) return rendered;
    const key = toText(this.#limitKey(scope) ?? null);
    if (key.length > LIMIT_KEY_LENGTH_MAX)
      throw new ValueError(`The key of the limit has ${key.length} characters, and may have ${LIMIT_KEY_LENGTH_MAX}.`);
    rendered.limit_key = key;
    return rendered;
  }

  #renderParams(scope: Scope, given: JsonObject | undefined): Params {
    const params: JsonObject = {};
    for (const [name, render] of this.#entries) {
      const value = given && Object.hasOwn(given, name) ? given[name] : render(scope);
      if (value !== undefined) setKey(params, name, value);
    }
    if (given) for (const [name, value] of Object.entries(given)) setKey(params, name, value);
    if (this.#late.length === 0) return { params };

    const templates = this.#late.filter(({ path }) => !given || !Object.hasOwn(given, String(path[0])));
    if (templates.length === 0) return { params };
    return { params, late: { templates, scope: capture(scope, this.#lateReferences), missing: this.missing } };
  }

  #compile(value: Json, path: (string | number)[], url: boolean): Render {
    const options = { missing: this.missing, url };
    const usesHelper = templatesIn(value).some(({ source }) => compileTemplate(source).helpers.length > 0);
    if (!usesHelper) {
      const template = compileValue(value, options);
      this.references.push(...template.references);
      return (scope) => template.render(scope);
    }
    if (typeof value === 'string') {
      const { references } = compileTemplate(value, options);
      this.references.push(...references);
      this.#lateReferences.push(...references);
      this.#late.push(url ? { path, url } : { path });
      return () => value;
    }
    if (Array.isArray(value)) {
      const items = value.map((item, index) => this.#compile(item, [...path, index], false));
      return (scope) => items.map((render) => render(scope) ?? null);
    }
    const entries = Object.entries(value as JsonObject).map(
      ([key, item]) => [key, this.#compile(item, [...path, key], false)] as const,
    );
    return (scope) =>
      Object.fromEntries(
        entries.map(([key, render]) => [key, render(scope)]).filter(([, item]) => item !== undefined),
      ) as JsonObject;
  }
}

/** Gives the least part of a scope in which these references read what they read now. */
function capture(scope: Scope, references: readonly Reference[]): JsonObject {
  const paths = references.map(({ root, path }) => [root, ...path]);
  return pick((name) => scope.get(name), paths);
}

function pick(read: (key: string) => Json | LazyMapping | undefined, paths: string[][]): JsonObject {
  const picked: JsonObject = {};
  for (const key of new Set(paths.map((path) => path[0]!))) {
    const value = read(key);
    if (value === undefined) continue;
    const below = paths.filter((path) => path[0] === key).map((path) => path.slice(1));
    const whole = below.some((path) => path.length === 0);
    if (value instanceof LazyMapping) {
      setKey(
        picked,
        key,
        pick((name) => value.get(name), whole ? [...value.keys()].map((name) => [name]) : below),
      );
    } else {
      setKey(picked, key, whole || !isJsonObject(value) ? value : pick((name) => getKey(value, name), below));
    }
  }
  return picked;
}

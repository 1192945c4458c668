import { LRUCache } from 'lru-cache';
import { maskedTextMessage, Watch, type LateParams } from '#libs/engine';
import { compileTemplate, formatPath, Meter } from '#libs/expression';
import { cloneJson, getKey, setKey, type Json, type JsonObject } from '#libs/json';
import type { Helpers, Scope, Template, TemplateOptions } from '#libs/expression';
import type { Secrets } from './secrets.js';

const templates = new LRUCache<string, Template>({ maxSize: 4_000_000, sizeCalculation: (_, key) => key.length + 500 });

/** Renders the late templates in `params` in place, and registers the secret values that they produce. */
export function renderLate(params: JsonObject, late: LateParams, helpers: Helpers, secrets: Secrets): void {
  // The scope holds whole lists, so only rendering tells whether a template reads the masked text in one.
  const watch = new Watch();
  const scope = watch.scope({ get: (name) => getKey(late.scope, name) });
  const meter = new Meter();
  for (const { path, url } of late.templates) {
    const holder = path.slice(0, -1).reduce((parent, key) => parent[key] as JsonObject, params);
    const key = String(path.at(-1));
    let problem: string | undefined;
    try {
      const template = compiled(holder[key] as string, { missing: late.missing, url });
      const value = meter.run(() => render(template, scope, helpers, secrets));
      if (value === undefined && !Array.isArray(holder)) delete holder[key];
      else setKey(holder, key, cloneJson(value ?? null));
    } catch (error) {
      problem = (error as Error).message;
    }
    if (watch.secret !== undefined) problem = maskedTextMessage(watch.secret);
    if (problem !== undefined) throw new Error(`${formatPath(['params', ...path])}: ${problem}`);
  }
}

/** This is checked again at run time, because a handler can change after the flow was validated. */
export function checkRequiredParams(handler: string, required: readonly string[], params: JsonObject): void {
  const name = required.find((candidate) => getKey(params, candidate) === undefined);
  if (name !== undefined)
    throw new Error(`The handler "${handler}" needs the parameter "${name}", and was not given it.`);
}

function compiled(source: string, options: TemplateOptions): Template {
  const key = `${options.missing} ${options.url} ${source}`;
  let template = templates.get(key);
  if (!template) templates.set(key, (template = compileTemplate(source, options)));
  return template;
}

function render(template: Template, scope: Scope, helpers: Helpers, secrets: Secrets): Json | undefined {
  const read = new Set<string>();
  const secret = (name: string): string => {
    const value = helpers.secret(name);
    read.add(name);
    secrets.addSecret(name, value);
    return value;
  };
  try {
    return template.render(scope, {
      helpers: { ...helpers, secret },
      onSecretValue: (value) => secrets.addDerived(value, template.source, [...read]),
    });
  } catch (error) {
    if (read.size === 0) throw error;
  }
  // That error may quote part of a secret, which masking would miss. Rendering with a placeholder gives a safe error.
  template.render(scope, { helpers: { ...helpers, secret: (name) => helpers.secret(name) && '***' } });
  throw new Error(`It fails on the value of the secret ${[...read].join(' or ')}, so the details are not shown.`);
}

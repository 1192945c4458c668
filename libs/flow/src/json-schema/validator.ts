import type * as AjvModule from 'ajv';
import type * as FormatsModule from 'ajv-formats';
import { nearest } from '#libs/expression';
import { measure, quote, type Json, type JsonObject } from '#libs/json';
import { errorsOf, rounded, withExactKeywords } from './exact-keywords.js';
import { FORMATS } from './formats.js';
import { MISFITS_MAX, type Misfit } from './misfit.js';
import { linearPattern, storedPattern, type Pattern } from './patterns.js';

type AjvClass = typeof AjvModule.default;

/** A dialect says how one kind of schema is read, and keeps the validators that were compiled in that way. */
interface Dialect {
  /** This draft applies to a schema that names none. */
  draft: string;
  formats: boolean;
  stopsAtFirstError?: boolean;
  pattern: (source: string) => Pattern;
  validators: WeakMap<JsonObject, AjvModule.ValidateFunction>;
}

const DIALECTS = {
  values: { draft: '2020-12', formats: true, pattern: linearPattern, validators: new WeakMap() },
  largeValues: {
    draft: '2020-12',
    formats: true,
    stopsAtFirstError: true,
    pattern: linearPattern,
    validators: new WeakMap(),
  },
  payload: { draft: '07', formats: false, pattern: linearPattern, validators: new WeakMap() },
  storedPayload: { draft: '07', formats: false, pattern: storedPattern, validators: new WeakMap() },
} satisfies Record<string, Dialect>;

/** ajv copies its list of errors to add one, so finding them all in a large value would take quadratic time. */
const ALL_ERRORS_BYTES = 16 * 1024;

const OPTIONS = { strict: false, allErrors: true, ownProperties: true, validateFormats: false, logger: false } as const;

/** There is one checker for each JSON Schema draft, because compiling a draft's own schema takes milliseconds. */
const schemaCheckers = new Map<AjvClass, AjvModule.default>();

/* eslint-disable @typescript-eslint/no-require-imports -- Few flows have a schema, and ajv is slow to load. */
function ajvFor({ $schema }: JsonObject, { draft }: Dialect): AjvClass {
  const name = typeof $schema === 'string' ? $schema : draft;
  if (name.includes('2020-12')) return (require('ajv/dist/2020.js') as typeof AjvModule).default;
  if (name.includes('2019-09')) return (require('ajv/dist/2019.js') as typeof AjvModule).default;
  return (require('ajv') as typeof AjvModule).default;
}

function addFormats(ajv: AjvModule.default): void {
  (require('ajv-formats') as typeof FormatsModule).default(ajv, [...FORMATS]);
}
/* eslint-enable @typescript-eslint/no-require-imports */

function validatorOf(schema: JsonObject, dialect: Dialect): AjvModule.ValidateFunction {
  let validator = dialect.validators.get(schema);
  if (validator === undefined) {
    const Ajv = ajvFor(schema, dialect);
    const regExp = Object.assign((source: string) => dialect.pattern(source), { code: 'pattern' });
    // Each schema gets its own ajv, so that two flows' `$id`s cannot clash. `$async` would make every value pass.
    const options = { validateSchema: false, validateFormats: dialect.formats, verbose: true, code: { regExp } };
    const ajv = withExactKeywords(new Ajv({ ...OPTIONS, ...options, allErrors: !dialect.stopsAtFirstError }));
    if (dialect.formats) addFormats(ajv);
    validator = ajv.compile(rounded<JsonObject>({ ...schema, $async: false }));
    dialect.validators.set(schema, validator);
  }
  return validator;
}

/** Gives the reason why a mapping is not a usable JSON Schema, or undefined. */
export function schemaProblem(schema: JsonObject, kind: keyof typeof DIALECTS = 'values'): string | undefined {
  const Ajv = ajvFor(schema, DIALECTS[kind]);
  const checker = schemaCheckers.get(Ajv) ?? withExactKeywords(new Ajv(OPTIONS));
  schemaCheckers.set(Ajv, checker);
  try {
    if (!checker.validateSchema(rounded(schema)))
      return checker.errorsText(checker.errors!.slice(0, 1), { dataVar: 'schema' });
    validatorOf(schema, DIALECTS[kind]);
    return undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 300);
  }
}

/** These keywords complain of what is missing. An error of `if` only repeats the errors of its branch. */
const ABSENCES = new Set(['required', 'dependencies', 'dependentRequired', 'minProperties', 'if']);

/** Lists the ways in which an answer's payload does not fit the schema. A partial payload may lack any field. */
export function payloadProblems(schema: JsonObject, payload: Json, isPartial = false): string[] {
  const errors = errorsOf(validatorOf(schema, DIALECTS.storedPayload), payload);
  return errors
    .filter(({ keyword }) => !(isPartial && ABSENCES.has(keyword)))
    .map(({ instancePath, message, params }) => {
      const detail: unknown = params.additionalProperty;
      return `payload${instancePath} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
    });
}

export function misfitsOf(schema: JsonObject, value: Json): Misfit[] {
  const dialect = measure(value) > ALL_ERRORS_BYTES ? DIALECTS.largeValues : DIALECTS.values;
  return errorsOf(validatorOf(schema, dialect), value).slice(0, MISFITS_MAX).map(misfitOf);
}

/** A rule that the schema reaches by these steps alone applies whatever the rest of the value is. */
const UNCONDITIONAL = /^#(?:\/properties\/[^/]*|\/items|\/additionalProperties)*\/\w+$/;

function misfitOf(error: AjvModule.ErrorObject): Misfit {
  const misfit = describeError(error);
  if (!UNCONDITIONAL.test(error.schemaPath)) return misfit;
  const isOfKeys = error.keyword === 'required' || error.keyword === 'additionalProperties';
  return { ...misfit, dependsOn: isOfKeys ? 'keys' : 'value' };
}

function describeError({ instancePath, keyword, message, params, parentSchema }: AjvModule.ErrorObject): Misfit {
  const keys = instancePath.split('/').slice(1);
  const path = keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~')));
  if (keyword === 'required') return { path: [...path, params.missingProperty as string], message: 'is required' };
  if (keyword !== 'additionalProperties') return { path, message: message! };
  const key = params.additionalProperty as string;
  const near = nearest(key, Object.keys((parentSchema?.properties ?? {}) as object));
  return { path: [...path, key], message: `is not allowed${near ? ` (did you mean ${quote(near)}?)` : ''}` };
}

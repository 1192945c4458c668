import type * as AjvModule from 'ajv';
import type { Json, JsonObject } from '#libs/json';
import { errorsOf, rounded, withExactKeywords } from './exact-keywords.js';

const OPTIONS = { strict: false, allErrors: true, ownProperties: true, validateFormats: false, logger: false } as const;

const validators = new WeakMap<JsonObject, AjvModule.ValidateFunction>();
/** There is one checker for each JSON Schema draft, because compiling a draft's own schema takes milliseconds. */
const schemaCheckers = new Map<unknown, AjvModule.default>();

/* eslint-disable @typescript-eslint/no-require-imports -- Few flows have a schema, and ajv is slow to load. */
function ajvFor(draft: Json | undefined): typeof AjvModule.default {
  const name = typeof draft === 'string' ? draft : '';
  if (name.includes('2020-12')) return (require('ajv/dist/2020.js') as typeof AjvModule).default;
  if (name.includes('2019-09')) return (require('ajv/dist/2019.js') as typeof AjvModule).default;
  return (require('ajv') as typeof AjvModule).default;
}
/* eslint-enable @typescript-eslint/no-require-imports */

function validatorOf(schema: JsonObject): AjvModule.ValidateFunction {
  let validator = validators.get(schema);
  if (validator === undefined) {
    const Ajv = ajvFor(schema.$schema);
    // Each schema gets its own ajv, so that two flows' `$id`s cannot clash. `$async` would make every payload pass.
    const ajv = withExactKeywords(new Ajv({ ...OPTIONS, validateSchema: false }));
    validator = ajv.compile(rounded<JsonObject>({ ...schema, $async: false }));
    validators.set(schema, validator);
  }
  return validator;
}

/** Gives the reason why a mapping is not a usable JSON Schema, or undefined. */
export function schemaProblem(schema: JsonObject): string | undefined {
  const Ajv = ajvFor(schema.$schema);
  const checker = schemaCheckers.get(Ajv) ?? withExactKeywords(new Ajv(OPTIONS));
  schemaCheckers.set(Ajv, checker);
  try {
    if (!checker.validateSchema(rounded(schema)))
      return checker.errorsText(checker.errors!.slice(0, 1), { dataVar: 'schema' });
    validatorOf(schema);
    return undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 300);
  }
}

/** Lists the ways in which an answer's payload does not fit the schema. */
export function payloadProblems(schema: JsonObject, payload: Json): string[] {
  return errorsOf(validatorOf(schema), payload).map(({ instancePath, message, params }) => {
    const detail: unknown = params.additionalProperty;
    return `payload${instancePath} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
  });
}

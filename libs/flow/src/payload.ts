import type * as AjvModule from 'ajv';
import type { Json, JsonObject } from '#libs/json';
import { errorsOf, rounded, withExactKeywords } from './exact-keywords.js';

const OPTIONS = { strict: false, allErrors: true, ownProperties: true, validateFormats: false, logger: false } as const;

const validators = new WeakMap<JsonObject, AjvModule.ValidateFunction>();
/** By draft. They are shared because compiling a draft's own schema takes milliseconds. */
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
    // An instance of its own keeps one flow's `$id` from meeting another's. `$async` would make every payload pass.
    const ajv = withExactKeywords(new Ajv({ ...OPTIONS, validateSchema: false }));
    validator = ajv.compile(rounded<JsonObject>({ ...schema, $async: false }));
    validators.set(schema, validator);
  }
  return validator;
}

/** Why a mapping is not a JSON Schema that can be used, if it is not. */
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

/** What is wrong with an answer's payload. Empty if it fits the schema. */
export function payloadProblems(schema: JsonObject, payload: Json): string[] {
  return errorsOf(validatorOf(schema), payload).map(({ instancePath, message, params }) => {
    const detail: unknown = params.additionalProperty;
    return `payload${instancePath} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
  });
}

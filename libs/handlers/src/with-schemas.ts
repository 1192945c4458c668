import {
  describeMisfit,
  isSelfChecked,
  MISFITS_MAX,
  misfitsOf,
  type HandlerDeclaration,
  type Misfit,
} from '#libs/flow';
import { plainJson, type Json, type JsonObject } from '#libs/json';
import type { RegisteredHandler } from './attempt.js';
import type { Schemas } from './declared-schemas.js';
import type { HandlerContext, HandlerSchema } from './handler.js';
import { describeThrown } from './messages.js';
import { toOutput } from './output.js';
import { ParamsError, Report, UnsureError } from './report.js';
import { isStandardSchema, misfitOf, type StandardSchema } from './standard-schema.js';

/** Makes a handler refuse parameters, and results of `success`, that do not fit its schemas. */
export function withSchemas(name: string, run: RegisteredHandler, schemas: Schemas): RegisteredHandler {
  const [params, returns] = [schemas.params, schemas.returns].map(enforced);
  if (!params && !returns) return run;

  const checkParams = async (given: JsonObject, ctx: HandlerContext): Promise<JsonObject> => {
    const refuse = paramsRefusal(name);
    // JSON Schema judges big integers exactly. A library gets them as the handler does.
    if (params && !isStandardSchema(params)) demandFit(params, given, refuse);
    const plain = run.takesBigIntegersAsText ? plainJson(given) : given;
    if (!isStandardSchema(params)) return plain;
    const parsed = await parse(params, plain, refuse);
    // A schema may take its time, and the attempt may have ended meanwhile.
    ctx.signal.throwIfAborted();
    return parsed as JsonObject;
  };

  const checkResult = async (result: unknown): Promise<unknown> => {
    if (!returns || (Report.is(result) && result.outcome !== 'success')) return result;
    const value = Report.is(result) ? result.output : result;
    const refuse = resultRefusal(name);
    try {
      return isStandardSchema(returns)
        ? await parse(returns, value, refuse)
        : demandFit(returns, toOutput(value), refuse);
    } catch (error) {
      // The handler has done its work, and only its result is refused.
      throw error instanceof UnsureError ? error : new UnsureError(describeThrown(error));
    }
  };

  return async (given, ctx, ...rest) => {
    const checked = await checkParams(given, ctx);
    let result: unknown;
    try {
      result = await run(checked, ctx, ...rest);
    } catch (thrown) {
      if (!Report.is(thrown)) throw thrown;
      result = thrown;
    }
    return checkResult(result);
  };
}

/** Checks the parameters of a handler that runs elsewhere, by its declaration. */
export function demandParamsFit(name: string, { params }: HandlerDeclaration, given: JsonObject): void {
  if (params && !isSelfChecked(params)) demandFit(params, given, paramsRefusal(name));
}

export function demandResultFits(name: string, { returns }: HandlerDeclaration, output: Json): void {
  if (returns && !isSelfChecked(returns)) demandFit(returns, output, resultRefusal(name));
}

function paramsRefusal(name: string): Refuse {
  return refusal(ParamsError, `The handler "${name}" was not called`, 'params');
}

function resultRefusal(name: string): Refuse {
  return refusal(UnsureError, `The result of the handler "${name}" does not fit its "returns"`, 'result');
}

function enforced(schema: HandlerSchema | undefined): StandardSchema | JsonObject | undefined {
  if (schema === undefined || isStandardSchema(schema)) return schema;
  return isSelfChecked(schema as JsonObject) ? undefined : (schema as JsonObject);
}

type Refuse = (misfits: Misfit[]) => never;

function refusal(Kind: new (message: string) => Error, heading: string, root: string): Refuse {
  return (misfits) => {
    throw new Kind(`${heading}: ${misfits.map((misfit) => describeMisfit(root, misfit)).join('; ')}.`);
  };
}

function demandFit<Value extends Json>(schema: JsonObject, value: Value, refuse: Refuse): Value {
  const misfits = misfitsOf(schema, value);
  return misfits.length > 0 ? refuse(misfits) : value;
}

async function parse(schema: StandardSchema, value: unknown, refuse: Refuse): Promise<unknown> {
  const result = await schema['~standard'].validate(value);
  return result.issues ? refuse(result.issues.slice(0, MISFITS_MAX).map(misfitOf)) : result.value;
}

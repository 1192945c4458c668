import { toText } from '#libs/expression';
import { BigInteger, quote, type Json, type JsonObject } from '#libs/json';
import type { HandlerCall } from '../contract.js';
import type { HandlerContext } from '../handler.js';
import { ParamsError } from '../report.js';
import type { Secrets } from '../secrets.js';

const ID_LENGTH_MAX = 2000;

/** The event's id is the step's idempotency key by default, so a step that runs again sends no second event. */
export async function emit(
  params: JsonObject,
  ctx: HandlerContext,
  secrets: Secrets,
  { mailboxes }: HandlerCall,
): Promise<{ id: string }> {
  const { event, correlation, data, id: given, ...others } = params;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    throw new ParamsError(`emit has no parameter ${quote(unknown)}. It takes event, correlation, data and id.`);
  const id = nameOf('id', given ?? ctx.idempotencyKey);
  if (id.length > ID_LENGTH_MAX) throw new ParamsError(`emit needs "id" to be at most ${ID_LENGTH_MAX} characters.`);
  if (secrets.areIn(params)) throw new ParamsError('emit cannot send a secret, since the event is stored as it is.');
  await mailboxes!.emit({ event: nameOf('event', event), correlation: nameOf('correlation', correlation), data, id });
  return { id };
}

function nameOf(param: string, value: Json | undefined): string {
  if (typeof value === 'number' || value instanceof BigInteger || (typeof value === 'string' && value !== ''))
    return toText(value);
  throw new ParamsError(`emit needs ${quote(param)} to be text or a number.`);
}

import { toText } from '#libs/expression';
import type { RegisteredHandler } from '../attempt.js';
import { lineOf, type WriteLog } from '../log-tail.js';

export function logHandler(write: WriteLog): RegisteredHandler {
  return (params, ctx, secrets) => {
    const { message = null, ...rest } = params;
    const others = Object.keys(rest).length > 0 ? toText(secrets.hide(rest)) : '';
    write(lineOf(ctx.key, toText(secrets.hide(message)), others), 'info');
    return params;
  };
}

import { pino, type DestinationStream, type Logger } from 'pino';

/** The server's pino logger, under a name that can be injected. */
export abstract class Log implements Pick<Logger, 'debug' | 'info' | 'warn' | 'error'> {
  abstract debug: Logger['debug'];
  abstract info: Logger['info'];
  abstract warn: Logger['warn'];
  abstract error: Logger['error'];
}

export function createLog(level: string, destination: DestinationStream): Log {
  // An error's other fields may hold whatever a handler was working with.
  const err = (error: unknown): object =>
    error instanceof Error ? { type: error.name, message: error.message, stack: error.stack } : { message: error };
  return pino({ level, serializers: { err }, timestamp: pino.stdTimeFunctions.isoTime }, destination);
}

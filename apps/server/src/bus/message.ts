import { Command, Query } from '@nestjs/cqrs';
import type { Role } from '#libs/client';
import type { StartOptions } from '#libs/runtime';
import { demand, type Caller, type Permission } from './caller.js';
import { checked, type Dto } from './fields.js';

/** What the way in adds to a call, and a caller cannot set. */
export interface Context extends Pick<StartOptions, 'request' | 'scheduled_at' | 'alwaysQueue'> {
  /** Aborts when nobody is waiting for the answer any more. */
  signal?: AbortSignal;
  /** A trigger's idempotency key, which no caller's can equal. */
  once?: string;
}

export interface Message<Input = object> {
  readonly caller: Caller;
  readonly input: Input;
  readonly context: Context;
}

export interface MessageType<Instance = Message> {
  readonly permission: Permission;
  readonly dto: Dto;
  /** @throws Refusal `forbidden` or `usage`, so no message exists that its caller may not send. */
  new (caller: Caller, given?: unknown, context?: Context): Instance;
}

type Declared = Pick<MessageType, 'permission' | 'dto'>;

export interface CommandType<Input> extends Declared {
  new <Result>(caller: Caller, given?: unknown, context?: Context): Command<Result> & Message<Input>;
}

export interface QueryType<Input> extends Declared {
  new <Result>(caller: Caller, given?: unknown, context?: Context): Query<Result> & Message<Input>;
}

export class NoInput {}

/** The base class of a command: `class CancelRun extends command('run', RunDto)<RunView> {}`. */
export function command<Input extends object>(needs: Role | Permission, dto: Dto<Input>): CommandType<Input> {
  return messageType(Command, needs, dto) as CommandType<Input>;
}

export function query<Input extends object>(needs: Role | Permission, dto: Dto<Input>): QueryType<Input> {
  return messageType(Query, needs, dto) as QueryType<Input>;
}

function messageType(Base: new () => object, needs: Role | Permission, dto: Dto): MessageType {
  const permission = typeof needs === 'string' ? { role: needs } : needs;
  return class extends Base {
    static readonly permission = permission;
    static readonly dto = dto;
    readonly input: object;

    constructor(
      readonly caller: Caller,
      given: unknown = {},
      readonly context: Context = {},
    ) {
      super();
      demand(caller, permission);
      this.input = checked(dto, given);
    }
  };
}

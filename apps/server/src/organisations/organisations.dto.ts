import type { Role } from '#libs/client';
import type { Json } from '#libs/json';
import { ROLES } from '../bus/caller.js';
import { Amount, Choice, OPTIONAL, Text, Value, Whole } from '../bus/fields.js';

const SECRET_MAX = 64 * 1024;
const NULLABLE = { optional: true, nullable: true };

export class NameDto {
  @Text('Its name.', { max: 200, pattern: [/^[A-Za-z_]\w*$/, 'letters, digits and _, not starting with a digit'] })
  name!: string;
}

export class SetVarDto extends NameDto {
  @Value('Any JSON, up to 1 MiB.') value!: Json;
}

export class SetSecretDto extends NameDto {
  @Text('It is never given back.', { max: SECRET_MAX }) value!: string;
}

export class CreateKeyDto {
  @Text('Shown as who committed or decided.', { max: 200 }) name!: string;
  @Choice('Each may do all that the one before it may.', ROLES) role!: Role;
}

export class KeyDto {
  @Text("The key's id.") id!: string;
}

export class OrganisationDto {
  @Text("The organisation's name.", {
    max: 63,
    pattern: [/^[a-z0-9][a-z0-9_-]*$/, 'lower-case letters, digits, - and _'],
  })
  name!: string;

  @Amount('Sets its credits. Null is no limit.', NULLABLE) balance?: number | null;
  @Amount('Adds to its credits.', OPTIONAL) add_credits?: number;
  @Whole('More runs than this are queued. Null is no limit.', NULLABLE) max_active_runs?: number | null;
}

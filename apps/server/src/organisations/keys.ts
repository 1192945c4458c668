import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { ApiKey, Identity } from '#libs/client';
import { Refusal } from '#libs/runtime';
import { ROLES } from '../bus/caller.js';
import { command, Handles, query } from '../bus/operation.js';
import { Directory } from '../core/directory.js';
import { message, reply, string, time } from '../schema/replies.js';
import { request, text, texts } from '../schema/requests.js';
import { wire } from '../schema/wire.js';

const ROLE_NOTE =
  'Each of read, run and admin may do all that the one before it may. A worker only runs steps, as an admin may.';

const role = wire(z.enum(ROLES), { name: 'Role', note: ROLE_NOTE });
const HANDLERS_NOTE = "A worker's key may be limited to the handlers with these names.";
const apiKey = {
  id: string,
  name: string,
  role,
  handlers: string.array().describe(HANDLERS_NOTE).optional(),
  created_at: time,
};

export class GetIdentity extends query({
  summary: 'Say whose key this is',
  role: 'read',
  route: 'GET /v1/me',
  reply: reply('Identity', { organisation: string, name: string.describe("The key's name."), role }),
}) {}

@Handles(GetIdentity)
export class GetIdentityHandler {
  execute({ caller: { organisation, name, role } }: GetIdentity): Promise<Identity> {
    return Promise.resolve({ organisation, name, role });
  }
}

@Injectable()
class DirectoryHandler {
  constructor(protected readonly directory: Directory) {}
}

export class ListKeys extends query({
  summary: 'List the API keys',
  role: 'admin',
  route: 'GET /v1/keys',
  reply: message('ApiKeys', { items: reply('ApiKey', apiKey).array() }),
}) {}

@Handles(ListKeys)
export class ListKeysHandler extends DirectoryHandler {
  async execute({ caller }: ListKeys): Promise<{ items: ApiKey[] }> {
    return { items: await this.directory.keysOf(caller.organisation) };
  }
}

export class CreateKey extends command({
  summary: 'Make an API key, and show it once',
  role: 'admin',
  route: 'POST /v1/keys',
  audit: { action: 'create_key', subject: 'name', result: 'id' },
  request: request({
    name: text('The name is shown as who committed or decided.', { max: 200 }),
    role: role.describe(ROLE_NOTE),
    handlers: texts(HANDLERS_NOTE),
  }),
  reply: reply(
    'NewApiKey',
    { ...apiKey, key: string.describe('Only the call that makes a key gives it.') },
    { proto: 'ApiKey' },
  ),
  http: { status: 201 },
}) {}

@Handles(CreateKey)
export class CreateKeyHandler extends DirectoryHandler {
  async execute({ caller, input: { name, role, handlers } }: CreateKey): Promise<ApiKey & { key: string }> {
    if (handlers && role !== 'worker') throw Refusal.of('usage', 'Only a key with the role worker takes handlers.');
    if (handlers && (handlers.length === 0 || handlers.length > 2000))
      throw Refusal.of('usage', 'handlers must have 1 to 2,000 names. Leave it out to allow every handler.');
    return this.directory.createKey(caller.organisation, name, role, handlers);
  }
}

export class RevokeKey extends command({
  summary: 'Revoke an API key',
  role: 'admin',
  route: 'DELETE /v1/keys/:id',
  audit: { action: 'revoke_key', subject: 'id' },
  request: request({ id: text("The key's id.") }, 'KeyRequest'),
}) {}

@Handles(RevokeKey)
export class RevokeKeyHandler extends DirectoryHandler {
  execute({ caller, input }: RevokeKey): Promise<void> {
    return this.directory.revoke(caller.organisation, input.id);
  }
}

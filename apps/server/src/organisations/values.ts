import { Injectable } from '@nestjs/common';
import { mask } from '#libs/handlers';
import type { JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { command, Handles, query } from '../bus/operation.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Vault } from '../core/vault.js';
import { int, mapping, message, string } from '../schema/replies.js';
import { request, text, value } from '../schema/requests.js';

const SECRET_MAX = 64 * 1024;

const name = text('The name of the variable or secret.', { max: 200 }).regex(
  /^[A-Za-z_]\w*$/,
  'must be letters, digits and _, not starting with a digit',
);
const NameRequest = request({ name }, 'NameRequest');

export class ListVars extends query({
  summary: 'Get the shared variables',
  role: 'read',
  route: 'GET /v1/vars',
  reply: mapping,
}) {}

@Handles(ListVars)
export class ListVarsHandler extends TenantHandler {
  async execute({ caller }: ListVars): Promise<JsonObject> {
    return mask(await this.tenantOf(caller).runtime.vars.all());
  }
}

export class SetVar extends command({
  summary: 'Set a shared variable',
  role: 'admin',
  route: 'PUT /v1/vars/:name',
  request: request({ name, value: value('Any JSON, up to 1 MiB.') }),
}) {}

@Handles(SetVar)
export class SetVarHandler extends TenantHandler {
  execute({ caller, input }: SetVar): Promise<void> {
    return this.tenantOf(caller).runtime.vars.set(input.name, input.value);
  }
}

export class DeleteVar extends command({
  summary: 'Delete a shared variable',
  role: 'admin',
  route: 'DELETE /v1/vars/:name',
  request: NameRequest,
}) {}

@Handles(DeleteVar)
export class DeleteVarHandler extends TenantHandler {
  async execute({ caller, input: { name } }: DeleteVar): Promise<void> {
    if (!(await this.tenantOf(caller).runtime.vars.delete(name)))
      throw Refusal.of('unknown_variable', `There is no variable named ${name}.`);
  }
}

@Injectable()
class VaultHandler {
  constructor(protected readonly vault: Vault) {}
}

export class ListSecrets extends query({
  summary: "List the secrets' names",
  role: 'admin',
  route: 'GET /v1/secrets',
  reply: message('SecretNames', {
    names: string.array(),
    from_environment: string
      .array()
      .describe("These of the names have no stored value, and come from the server's environment.")
      .optional(),
  }),
}) {}

@Handles(ListSecrets)
export class ListSecretsHandler extends VaultHandler {
  async execute({ caller }: ListSecrets): Promise<{ names: string[]; from_environment?: string[] }> {
    const names = await this.vault.names(caller.organisation);
    const given = names.filter((name) => !this.vault.isStored(caller.organisation, name));
    return { names, ...(given.length > 0 && { from_environment: given }) };
  }
}

export class SetSecret extends command({
  summary: 'Store a secret',
  role: 'admin',
  route: 'PUT /v1/secrets/:name',
  audit: { action: 'set_secret', subject: 'name' },
  request: request({ name, value: text('The value is never given back.', { max: SECRET_MAX }) }),
}) {}

@Handles(SetSecret)
export class SetSecretHandler extends VaultHandler {
  execute({ caller, input }: SetSecret): Promise<void> {
    return this.vault.set(caller.organisation, input.name, input.value);
  }
}

export class DeleteSecret extends command({
  summary: 'Delete a secret',
  role: 'admin',
  route: 'DELETE /v1/secrets/:name',
  audit: { action: 'delete_secret', subject: 'name' },
  request: NameRequest,
}) {}

@Handles(DeleteSecret)
export class DeleteSecretHandler extends VaultHandler {
  execute({ caller, input }: DeleteSecret): Promise<void> {
    return this.vault.delete(caller.organisation, input.name);
  }
}

export class ChangeEncryptionKey extends command({
  summary: "Encrypt every organisation's secrets with the new key",
  role: 'admin',
  firstOrganisation: true,
  route: 'POST /v1/encryption-key',
  reply: message('Rekeyed', { secrets: int }),
  audit: { action: 'change_encryption_key' },
}) {}

@Handles(ChangeEncryptionKey)
export class ChangeEncryptionKeyHandler {
  constructor(
    private readonly vault: Vault,
    private readonly infrastructure: Infrastructure,
  ) {}

  async execute(): Promise<{ secrets: number }> {
    const secrets = await this.vault.changeKey();
    // Until a sweep, the store's files may still hold what the old key can open.
    await this.infrastructure.store.sweep();
    return { secrets };
  }
}

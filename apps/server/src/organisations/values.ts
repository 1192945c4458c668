import { Injectable } from '@nestjs/common';
import { CommandHandler, QueryHandler } from '@nestjs/cqrs';
import type { JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { command, NoInput, query } from '../bus/message.js';
import { Vault } from '../core/vault.js';
import { mask } from '../runs/masking.js';
import { NameDto, SetSecretDto, SetVarDto } from './organisations.dto.js';

export class ListVars extends query('read', NoInput)<JsonObject> {}
export class SetVar extends command('admin', SetVarDto)<void> {}
export class DeleteVar extends command('admin', NameDto)<void> {}
export class ListSecrets extends query('admin', NoInput)<{ names: string[] }> {}
export class SetSecret extends command('admin', SetSecretDto)<void> {}
export class DeleteSecret extends command('admin', NameDto)<void> {}

@QueryHandler(ListVars)
class ListVarsHandler extends TenantHandler {
  async execute({ caller }: ListVars): Promise<JsonObject> {
    return mask(await this.tenantOf(caller).runtime.vars.all());
  }
}

@CommandHandler(SetVar)
class SetVarHandler extends TenantHandler {
  execute({ caller, input }: SetVar): Promise<void> {
    return this.tenantOf(caller).runtime.vars.set(input.name, input.value);
  }
}

@CommandHandler(DeleteVar)
class DeleteVarHandler extends TenantHandler {
  async execute({ caller, input: { name } }: DeleteVar): Promise<void> {
    if (!(await this.tenantOf(caller).runtime.vars.delete(name)))
      throw Refusal.of('unknown_variable', `There is no variable named ${name}.`);
  }
}

@Injectable()
class VaultHandler {
  constructor(protected readonly vault: Vault) {}
}

@QueryHandler(ListSecrets)
class ListSecretsHandler extends VaultHandler {
  async execute({ caller }: ListSecrets): Promise<{ names: string[] }> {
    return { names: await this.vault.names(caller.organisation) };
  }
}

@CommandHandler(SetSecret)
class SetSecretHandler extends VaultHandler {
  execute({ caller, input }: SetSecret): Promise<void> {
    return this.vault.set(caller.organisation, input.name, input.value);
  }
}

@CommandHandler(DeleteSecret)
class DeleteSecretHandler extends VaultHandler {
  execute({ caller, input }: DeleteSecret): Promise<void> {
    return this.vault.delete(caller.organisation, input.name);
  }
}

export const VALUE_HANDLERS = [
  ListVarsHandler,
  SetVarHandler,
  DeleteVarHandler,
  ListSecretsHandler,
  SetSecretHandler,
  DeleteSecretHandler,
];

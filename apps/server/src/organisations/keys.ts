import { Injectable } from '@nestjs/common';
import { CommandHandler, QueryHandler } from '@nestjs/cqrs';
import type { ApiKey, Identity } from '#libs/client';
import { command, NoInput, query } from '../bus/message.js';
import { Directory } from '../core/directory.js';
import { CreateKeyDto, KeyDto } from './organisations.dto.js';

export class GetIdentity extends query('read', NoInput)<Identity> {}
export class ListKeys extends query('admin', NoInput)<{ items: ApiKey[] }> {}
export class CreateKey extends command('admin', CreateKeyDto)<ApiKey & { key: string }> {}
export class RevokeKey extends command('admin', KeyDto)<void> {}

@QueryHandler(GetIdentity)
class GetIdentityHandler {
  execute({ caller: { organisation, name, role } }: GetIdentity): Promise<Identity> {
    return Promise.resolve({ organisation, name, role });
  }
}

@Injectable()
class DirectoryHandler {
  constructor(protected readonly directory: Directory) {}
}

@QueryHandler(ListKeys)
class ListKeysHandler extends DirectoryHandler {
  async execute({ caller }: ListKeys): Promise<{ items: ApiKey[] }> {
    return { items: await this.directory.keysOf(caller.organisation) };
  }
}

@CommandHandler(CreateKey)
class CreateKeyHandler extends DirectoryHandler {
  execute({ caller, input }: CreateKey): Promise<ApiKey & { key: string }> {
    return this.directory.createKey(caller.organisation, input.name, input.role);
  }
}

@CommandHandler(RevokeKey)
class RevokeKeyHandler extends DirectoryHandler {
  execute({ caller, input }: RevokeKey): Promise<void> {
    return this.directory.revoke(caller.organisation, input.id);
  }
}

export const KEY_HANDLERS = [GetIdentityHandler, ListKeysHandler, CreateKeyHandler, RevokeKeyHandler];

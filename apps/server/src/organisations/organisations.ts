import { Injectable } from '@nestjs/common';
import { CommandHandler, QueryHandler } from '@nestjs/cqrs';
import type { Organisation } from '#libs/client';
import { Refusal } from '#libs/runtime';
import { command, NoInput, query } from '../bus/message.js';
import { Directory } from '../core/directory.js';
import { Tenants } from '../core/tenants.js';
import { OrganisationDto } from './organisations.dto.js';

const OPERATOR = { role: 'admin', firstOrganisation: true } as const;

export class GetOwnOrganisation extends query('read', NoInput)<Organisation> {}
export class ListOrganisations extends query(OPERATOR, NoInput)<{ items: Organisation[] }> {}
export class CreateOrganisation extends command(OPERATOR, OrganisationDto)<Organisation & { key: string }> {}
export class UpdateOrganisation extends command(OPERATOR, OrganisationDto)<Organisation> {}

@Injectable()
class OrganisationHandler {
  constructor(
    protected readonly directory: Directory,
    private readonly tenants: Tenants,
  ) {}

  protected async show(name: string): Promise<Organisation> {
    const { ledger, active } = this.tenants.of(name).runtime.admission;
    await Promise.all([ledger.sync(), active.sync()]);
    const { balance, reserved, spent } = ledger;
    return { name, credits: { balance, reserved, spent }, max_active_runs: active.limit };
  }

  protected async change({ name, balance, add_credits, max_active_runs }: OrganisationDto): Promise<Organisation> {
    const { ledger, active } = this.tenants.of(name).runtime.admission;
    if (balance !== undefined) await ledger.append({ type: 'balance_set', balance });
    if (add_credits !== undefined) await ledger.append({ type: 'credits_added', credits: add_credits });
    if (max_active_runs !== undefined) await active.record({ type: 'limit_set', limit: max_active_runs });
    return this.show(name);
  }
}

@QueryHandler(GetOwnOrganisation)
class GetOwnOrganisationHandler extends OrganisationHandler {
  execute({ caller }: GetOwnOrganisation): Promise<Organisation> {
    return this.show(caller.organisation);
  }
}

@QueryHandler(ListOrganisations)
class ListOrganisationsHandler extends OrganisationHandler {
  async execute(): Promise<{ items: Organisation[] }> {
    await this.directory.sync();
    return { items: await Promise.all([...this.directory.organisations].map((name) => this.show(name))) };
  }
}

@CommandHandler(CreateOrganisation)
class CreateOrganisationHandler extends OrganisationHandler {
  async execute({ input }: CreateOrganisation): Promise<Organisation & { key: string }> {
    const key = await this.directory.createOrganisation(input.name);
    return { ...(await this.change(input)), key };
  }
}

@CommandHandler(UpdateOrganisation)
class UpdateOrganisationHandler extends OrganisationHandler {
  async execute({ input }: UpdateOrganisation): Promise<Organisation> {
    await this.directory.sync();
    if (this.directory.organisations.has(input.name)) return this.change(input);
    throw Refusal.of('unknown_organisation', `There is no organisation named ${input.name}.`);
  }
}

export const ORGANISATION_HANDLERS = [
  GetOwnOrganisationHandler,
  ListOrganisationsHandler,
  CreateOrganisationHandler,
  UpdateOrganisationHandler,
];

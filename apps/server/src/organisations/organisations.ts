import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Organisation } from '#libs/client';
import { checkInputs } from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { command, Handles, query } from '../bus/operation.js';
import { Directory } from '../core/directory.js';
import { Tenants } from '../core/tenants.js';
import { findFailureFlow } from '../flows/failure-flows.js';
import { bigCount, message, number, reply, string } from '../schema/replies.js';
import { amount, request, text, whole } from '../schema/requests.js';

const OPERATOR = { role: 'admin', firstOrganisation: true } as const;

const SAMPLE_RUN = { id: 'a', flow: 'a', version: 1, status: 'halted', error: null, labels: {}, uncompensated: [] };

const OrganisationRequest = request(
  {
    name: text("The organisation's name.", { max: 63 }).regex(
      /^[a-z0-9][a-z0-9_-]*$/,
      'must be lower-case letters, digits, - and _',
    ),
    balance: amount('Sets its credits. Null is no limit.').nullish(),
    add_credits: amount('Adds to its credits.').optional(),
    max_active_runs: whole('Runs beyond this number are queued. Null is no limit.').nullish(),
    retention_days: amount('Runs are pruned this long after their end. Null keeps them.')
      .refine((days) => days > 0, 'must be more than 0')
      .nullish(),
    on_failure: text(
      'This flow is started when a run fails or halts, unless its own flow names another. Null is none.',
    ).nullish(),
  },
  'OrganisationRequest',
);

const OrganisationReply = reply('Organisation', {
  name: string,
  credits: reply('Credits', {
    balance: number.describe('Null is no limit.').nullable(),
    reserved: number,
    spent: number,
  }),
  max_active_runs: bigCount.nullable(),
  retention_days: number.nullable(),
  on_failure: string.nullable(),
});

@Injectable()
class OrganisationHandler {
  constructor(
    protected readonly directory: Directory,
    private readonly tenants: Tenants,
  ) {}

  protected async show(name: string): Promise<Organisation> {
    const { ledger, active } = this.tenants.of(name).runtime.admission;
    await Promise.all([ledger.sync(), active.sync(), this.directory.sync()]);
    const { balance, reserved, spent } = ledger;
    const retention_days = this.directory.retentionDays.get(name) ?? null;
    const on_failure = this.directory.failureFlows.get(name) ?? null;
    return { name, credits: { balance, reserved, spent }, max_active_runs: active.limit, retention_days, on_failure };
  }

  protected async change({
    name,
    balance,
    add_credits,
    max_active_runs,
    retention_days,
    on_failure,
  }: z.output<typeof OrganisationRequest>): Promise<Organisation> {
    if (on_failure) await this.#demandFailureFlow(name, on_failure);
    if (on_failure !== undefined)
      await this.directory.append({ type: 'failure_flow_set', organisation: name, flow: on_failure });
    const { ledger, active } = this.tenants.of(name).runtime.admission;
    if (balance !== undefined) await ledger.append({ type: 'balance_set', balance });
    if (add_credits !== undefined) await ledger.append({ type: 'credits_added', credits: add_credits });
    if (max_active_runs !== undefined) await active.record({ type: 'limit_set', limit: max_active_runs });
    if (retention_days !== undefined)
      await this.directory.append({ type: 'retention_set', organisation: name, days: retention_days });
    return this.show(name);
  }

  async #demandFailureFlow(organisation: string, name: string): Promise<void> {
    const { bundle } = await findFailureFlow(this.tenants.of(organisation).flows, name);
    const checked = checkInputs(bundle.plans[bundle.entry]!, { run: SAMPLE_RUN });
    if ('inputs' in checked) return;
    const problem = checked.diagnostics[0]!.message;
    throw Refusal.of('invalid_input', `${name} must take the input "run", and need no other. ${problem}`);
  }
}

export class GetOwnOrganisation extends query({
  summary: "Get the key's own organisation",
  role: 'read',
  route: 'GET /v1/organisation',
  reply: OrganisationReply,
}) {}

@Handles(GetOwnOrganisation)
export class GetOwnOrganisationHandler extends OrganisationHandler {
  execute({ caller }: GetOwnOrganisation): Promise<Organisation> {
    return this.show(caller.organisation);
  }
}

export class ListOrganisations extends query({
  summary: 'List the organisations',
  ...OPERATOR,
  route: 'GET /v1/organisations',
  reply: message('Organisations', { items: OrganisationReply.array() }),
}) {}

@Handles(ListOrganisations)
export class ListOrganisationsHandler extends OrganisationHandler {
  async execute(): Promise<{ items: Organisation[] }> {
    await this.directory.sync();
    return { items: await Promise.all([...this.directory.organisations].map((name) => this.show(name))) };
  }
}

export class CreateOrganisation extends command({
  summary: 'Make an organisation, with its first admin key',
  ...OPERATOR,
  route: 'POST /v1/organisations',
  audit: { action: 'create_organisation', subject: 'name' },
  request: OrganisationRequest,
  reply: reply(
    'NewOrganisation',
    {
      ...OrganisationReply.shape,
      key: string.describe('Only the call that makes an organisation gives its first admin key.'),
    },
    { proto: 'Organisation' },
  ),
  http: { status: 201 },
}) {}

@Handles(CreateOrganisation)
export class CreateOrganisationHandler extends OrganisationHandler {
  async execute({ input }: CreateOrganisation): Promise<Organisation & { key: string }> {
    if (input.on_failure) throw Refusal.of('usage', 'A new organisation has no flows. Set on_failure once it has.');
    const key = await this.directory.createOrganisation(input.name);
    return { ...(await this.change(input)), key };
  }
}

export class UpdateOrganisation extends command({
  summary: "Change an organisation's credits, limit on active runs or retention",
  ...OPERATOR,
  route: 'PATCH /v1/organisations/:name',
  audit: { action: 'update_organisation', subject: 'name' },
  request: OrganisationRequest,
  reply: OrganisationReply,
}) {}

@Handles(UpdateOrganisation)
export class UpdateOrganisationHandler extends OrganisationHandler {
  async execute({ input }: UpdateOrganisation): Promise<Organisation> {
    await this.directory.sync();
    if (this.directory.organisations.has(input.name)) return this.change(input);
    throw Refusal.of('unknown_organisation', `There is no organisation named ${input.name}.`);
  }
}

import { Controller } from '@nestjs/common';
import type { ApiKey, Identity, Organisation } from '#libs/client';
import type { JsonObject } from '#libs/json';
import { BusController } from '../http/controller.js';
import { Route, Sent } from '../http/route.js';
import { list, mapping, object, ref, text } from '../http/shapes.js';
import { CreateKey, GetIdentity, ListKeys, RevokeKey } from './keys.js';
import { CreateOrganisation, GetOwnOrganisation, ListOrganisations, UpdateOrganisation } from './organisations.js';
import { DeleteSecret, DeleteVar, ListSecrets, ListVars, SetSecret, SetVar } from './values.js';

const NO_CONTENT = { status: 204 };

@Controller()
export class OrganisationsController extends BusController {
  @Route('GET /v1/me', GetIdentity, 'Say whose key this is', { reply: ref('Identity') })
  me(@Sent() query: GetIdentity): Promise<Identity> {
    return this.bus.send(query);
  }

  @Route('GET /v1/vars', ListVars, 'Get the shared variables', { reply: mapping })
  vars(@Sent() query: ListVars): Promise<JsonObject> {
    return this.bus.send(query);
  }

  @Route('PUT /v1/vars/:name', SetVar, 'Set a shared variable', NO_CONTENT)
  setVar(@Sent() command: SetVar): Promise<void> {
    return this.bus.send(command);
  }

  @Route('DELETE /v1/vars/:name', DeleteVar, 'Delete a shared variable', NO_CONTENT)
  deleteVar(@Sent() command: DeleteVar): Promise<void> {
    return this.bus.send(command);
  }

  @Route('GET /v1/secrets', ListSecrets, "List the secrets' names", { reply: object({ names: list(text) }) })
  secrets(@Sent() query: ListSecrets): Promise<{ names: string[] }> {
    return this.bus.send(query);
  }

  @Route('PUT /v1/secrets/:name', SetSecret, 'Store a secret', NO_CONTENT)
  setSecret(@Sent() command: SetSecret): Promise<void> {
    return this.bus.send(command);
  }

  @Route('DELETE /v1/secrets/:name', DeleteSecret, 'Delete a secret', NO_CONTENT)
  deleteSecret(@Sent() command: DeleteSecret): Promise<void> {
    return this.bus.send(command);
  }

  @Route('GET /v1/keys', ListKeys, 'List the API keys', { reply: object({ items: list(ref('ApiKey')) }) })
  keys(@Sent() query: ListKeys): Promise<{ items: ApiKey[] }> {
    return this.bus.send(query);
  }

  @Route('POST /v1/keys', CreateKey, 'Make an API key, and show it once', { status: 201, reply: ref('NewApiKey') })
  createKey(@Sent() command: CreateKey): Promise<ApiKey> {
    return this.bus.send(command);
  }

  @Route('DELETE /v1/keys/:id', RevokeKey, 'Revoke an API key', NO_CONTENT)
  revokeKey(@Sent() command: RevokeKey): Promise<void> {
    return this.bus.send(command);
  }

  @Route('GET /v1/organisation', GetOwnOrganisation, "Get the key's own organisation", { reply: ref('Organisation') })
  own(@Sent() query: GetOwnOrganisation): Promise<Organisation> {
    return this.bus.send(query);
  }

  @Route('GET /v1/organisations', ListOrganisations, 'List the organisations', {
    reply: object({ items: list(ref('Organisation')) }),
  })
  list(@Sent() query: ListOrganisations): Promise<{ items: Organisation[] }> {
    return this.bus.send(query);
  }

  @Route('POST /v1/organisations', CreateOrganisation, 'Make an organisation, with its first admin key', {
    status: 201,
    reply: ref('NewOrganisation'),
  })
  create(@Sent() command: CreateOrganisation): Promise<Organisation> {
    return this.bus.send(command);
  }

  @Route('PATCH /v1/organisations/:name', UpdateOrganisation, 'Change its credits or its limit on active runs', {
    reply: ref('Organisation'),
  })
  update(@Sent() command: UpdateOrganisation): Promise<Organisation> {
    return this.bus.send(command);
  }
}

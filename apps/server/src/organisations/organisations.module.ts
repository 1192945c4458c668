import { Module } from '@nestjs/common';
import { KEY_HANDLERS } from './keys.js';
import { OrganisationsController } from './organisations.controller.js';
import { ORGANISATION_HANDLERS } from './organisations.js';
import { VALUE_HANDLERS } from './values.js';

@Module({
  controllers: [OrganisationsController],
  providers: [...ORGANISATION_HANDLERS, ...KEY_HANDLERS, ...VALUE_HANDLERS],
})
export class OrganisationsModule {}

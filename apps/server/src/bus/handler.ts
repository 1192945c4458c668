import { Injectable } from '@nestjs/common';
import { Infrastructure } from '../core/infrastructure.js';
import { Tenants, type Tenant } from '../core/tenants.js';
import type { Caller } from './caller.js';

/** A handler that works within its caller's organisation. */
@Injectable()
export class TenantHandler {
  constructor(
    private readonly tenants: Tenants,
    protected readonly infrastructure: Infrastructure,
  ) {}

  protected tenantOf({ organisation }: Caller): Tenant {
    return this.tenants.of(organisation);
  }
}

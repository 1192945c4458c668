import type { Identity, Role } from '#libs/client';
import { DEFAULT_ORGANISATION, Refusal } from '#libs/runtime';

/** Who sends a command or query. A trigger has no key. */
export interface Caller extends Identity {
  keyId?: string;
}

export interface Permission {
  role: Role;
  /** For what concerns the whole server. */
  firstOrganisation?: boolean;
}

export const ROLES: readonly Role[] = ['read', 'run', 'admin'];

export function hasRole(caller: Caller, role: Role): boolean {
  return ROLES.indexOf(caller.role) >= ROLES.indexOf(role);
}

/** @throws Refusal `forbidden` */
export function demand(caller: Caller, { role, firstOrganisation }: Permission): void {
  if (!hasRole(caller, role))
    throw Refusal.of('forbidden', `This needs the ${role} role, and the key "${caller.name}" has ${caller.role}.`);
  if (firstOrganisation && caller.organisation !== DEFAULT_ORGANISATION)
    throw Refusal.of('forbidden', 'This needs a key of the first organisation.');
}

import type { Identity, Role } from '#libs/client';
import { DEFAULT_ORGANISATION, Refusal } from '#libs/runtime';

/** Who sends a command or query. A trigger has no key. */
export interface Caller extends Identity {
  keyId?: string;
}

export interface Permission {
  role: Role;
  /** The operation concerns the whole server, so only keys of the first organisation may call it. */
  firstOrganisation?: boolean;
}

export const ROLES = ['read', 'run', 'admin'] as const;

export function isAllowed(caller: Caller, permission: Permission): boolean {
  return objectionTo(caller, permission) === undefined;
}

/** @throws Refusal `forbidden` */
export function demand(caller: Caller, permission: Permission): void {
  const objection = objectionTo(caller, permission);
  if (objection) throw Refusal.of('forbidden', objection);
}

function objectionTo(caller: Caller, { role, firstOrganisation }: Permission): string | undefined {
  if (ROLES.indexOf(caller.role) < ROLES.indexOf(role))
    return `This needs the ${role} role, and the key "${caller.name}" has ${caller.role}.`;
  if (firstOrganisation && caller.organisation !== DEFAULT_ORGANISATION)
    return 'This needs a key of the first organisation.';
  return undefined;
}

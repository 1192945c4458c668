import type { Identity, Role } from '#libs/client';
import { DEFAULT_ORGANISATION, Refusal } from '#libs/runtime';

/** Who sends a command or query. A trigger has no key. */
export interface Caller extends Identity {
  keyId?: string;
  /** A worker's key may be limited to these handlers. */
  handlers?: string[];
}

export interface Permission {
  role: Role;
  /** The operation concerns the whole server, so only keys of the first organisation may call it. */
  firstOrganisation?: boolean;
}

export const ROLES = ['read', 'run', 'admin', 'worker'] as const;

/** Lists the roles that may do what each role may. */
const HOLDERS: Record<Role, Role[]> = {
  read: ['read', 'run', 'admin'],
  run: ['run', 'admin'],
  admin: ['admin'],
  worker: ['worker', 'admin'],
};

export function isAllowed(caller: Caller, permission: Permission): boolean {
  return objectionTo(caller, permission) === undefined;
}

/** @throws Refusal `forbidden` */
export function demand(caller: Caller, permission: Permission): void {
  const objection = objectionTo(caller, permission);
  if (objection) throw Refusal.of('forbidden', objection);
}

function objectionTo(caller: Caller, { role, firstOrganisation }: Permission): string | undefined {
  if (!HOLDERS[role].includes(caller.role))
    return `This needs the ${role} role, and the key "${caller.name}" has ${caller.role}.`;
  if (firstOrganisation && caller.organisation !== DEFAULT_ORGANISATION)
    return 'This needs a key of the first organisation.';
  return undefined;
}

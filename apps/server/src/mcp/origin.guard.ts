import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { Refusal } from '#libs/runtime';
import { Settings } from '../settings.js';

const LOOPBACK = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** Refuses pages of unknown origins. Agreeing with `Host` is not enough, since DNS rebinding controls both headers. */
@Injectable()
export class OriginGuard implements CanActivate {
  constructor(private readonly settings: Settings) {}

  canActivate(context: ExecutionContext): boolean {
    const { origin } = context.getArgByIndex<FastifyRequest>(0).headers;
    if (origin === undefined || LOOPBACK.test(origin) || this.settings.mcpOrigins.includes(origin)) return true;
    throw Refusal.of('forbidden', `The origin ${origin.slice(0, 200)} is not listed in EDDY_MCP_ORIGINS.`);
  }
}

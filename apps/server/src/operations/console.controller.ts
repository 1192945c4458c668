import { existsSync, readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { Controller, Get, Param, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Refusal } from '#libs/runtime';
import { PAGE_HEADERS } from '../http/page-headers.js';
import { Open } from '../http/guards.js';
import { CONSOLE_FOLDER } from '../package.js';

const PAGE = 'index.html';
const API = /^(v1|hooks|mcp|assets)(\/|$)/;

/** The console's files, which hold no data and so need no key. Any other address is one of its pages. */
@ApiExcludeController()
@Controller()
export class ConsoleController {
  @Get('*')
  @Open({ anyQuery: true })
  file(@Param('*') path: string, @Res() reply: FastifyReply): void {
    const files = existsSync(CONSOLE_FOLDER) ? readdirSync(CONSOLE_FOLDER, { recursive: true, encoding: 'utf8' }) : [];
    const isFile = path.includes('.') && files.includes(path.replaceAll('/', sep));
    if (!isFile && API.test(path)) throw Refusal.of('not_found', `There is no route GET /${path}. See /docs.`);
    if (!files.includes(PAGE)) throw Refusal.of('not_found', 'The console is not built. Run: npm run build');
    // The name of an asset changes with its content.
    const caching = path.startsWith('assets/') ? { maxAge: '1y', immutable: true } : {};
    void reply.headers(PAGE_HEADERS).sendFile(isFile ? path : PAGE, CONSOLE_FOLDER, caching);
  }
}

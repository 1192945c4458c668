import { Controller, RequestMapping, RequestMethod, Res, type Type } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Download } from '#libs/client';
import { Bus } from '../bus/bus.js';
import type { Feed } from '../bus/message.js';
import type { Operation } from '../bus/operation.js';
import { Log } from '../core/log.js';
import { BodyPipe, Call } from './body.pipe.js';
import { MessagePipe } from './message.pipe.js';
import { routeOf } from './route.js';
import { sendDownload } from './send-download.js';
import { sendFeed } from './send-feed.js';

/** The controller of one operation. `openapi.ts` describes its route, so Swagger's scanner leaves it out. */
export function controllerOf(operation: Operation): Type {
  const route = routeOf(operation);
  const { stream, http: { anyQuery, media, download, head } = {} } = operation.declaration;

  @ApiExcludeController()
  @Controller()
  class OperationController {
    constructor(
      private readonly bus: Bus,
      private readonly log: Log,
    ) {}

    @RequestMapping({ method: RequestMethod[route.method], path: route.path })
    @RouteConfig({ route, anyQuery })
    async answer(
      @Call(BodyPipe, new MessagePipe(route)) message: InstanceType<Operation>,
      @Res() reply: FastifyReply,
    ): Promise<void> {
      const result = await this.bus.send(message);
      if (stream) return sendFeed(result as Feed, reply, this.log);
      if (download) return sendDownload(result as Download, reply);
      const { status = route.status, headers } = head?.(result, message.input) ?? {};
      if (headers) reply.headers(headers);
      if (media) reply.type(media);
      void reply.code(status).send(result);
    }
  }
  return OperationController;
}

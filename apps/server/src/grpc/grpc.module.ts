import { Module } from '@nestjs/common';
import { GrpcServer } from './grpc-server.js';

@Module({ providers: [GrpcServer] })
export class GrpcModule {}

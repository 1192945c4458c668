import 'reflect-metadata';
import { writeFileSync } from 'node:fs';
import { PROTO_FILE } from '../src/package.js';
import { CLIENT_FILE, clientText } from './client.js';
import { protoText } from './proto.js';

writeFileSync(PROTO_FILE, protoText());
writeFileSync(CLIENT_FILE, clientText());

import { Injectable } from '@nestjs/common';
import { Bus } from '../bus/bus.js';

/** A controller that only passes commands and queries on. */
@Injectable()
export class BusController {
  constructor(protected readonly bus: Bus) {}
}

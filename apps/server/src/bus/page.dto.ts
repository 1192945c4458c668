import { OPTIONAL, Text, Whole } from './fields.js';

export class PageDto {
  @Text('The `next_cursor` of the page before.', { optional: true, max: 20_000 })
  cursor?: string;

  @Whole('At most this many. Default 100.', { ...OPTIONAL, min: 1, max: 1000 })
  limit?: number;
}

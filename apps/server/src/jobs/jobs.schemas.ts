import { z } from 'zod';
import { int, reply, string, time } from '../schema/replies.js';
import { text } from '../schema/requests.js';

export const action = z.enum(['retry', 'cancel', 'delete']);
export const jobId = text("The job's id.");

export const Job = reply('Job', {
  id: string,
  action,
  filter: string.describe('The filters that chose the runs.'),
  by: string.describe('The name of the key that started the job.'),
  status: z.enum(['running', 'completed', 'stopped']),
  total: int.describe('How many runs matched.'),
  done: int.describe('How many have been retried, cancelled or deleted.'),
  passed_over: int,
  started_at: time,
  ended_at: time.nullable(),
});

export const PassedOver = reply('PassedOver', { id: string.describe("The run's id."), code: string, message: string });

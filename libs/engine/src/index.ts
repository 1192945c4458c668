export type { AttemptResult, LateParams, StepError } from './attempt.js';

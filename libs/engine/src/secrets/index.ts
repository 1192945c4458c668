export { marked, MASK, maskedTextMessage, secretMarkedIn, withoutMarks } from './marks.js';
export { ANY_SECRET } from './names.js';
export { mayKnowSecrets, secretsReadOf } from './reads.js';
export { Watch } from './watch.js';

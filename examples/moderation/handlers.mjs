// Samples: a few patterns stand where real services would use models. Do not moderate anything with them.
const RUDE = /\b(?:idiots?|stupid|useless)\b ?/i;
const CATALOGS = { 'support-v3': { 'billing.dispute': /charged|refund/i, 'account.access': /password|log in/i } };

const onText = (run) => ({ input: 'text', run: ({ payload, ...params }) => run(payload.value, params) });
const flagging = (pattern) =>
  onText((text) => (pattern.test(text) ? { verdict: 'flag', score: 1 } : { verdict: 'pass', score: 0 }));
const replacing = (pattern, by) => onText((text) => ({ payload: { type: 'text', value: text.replace(pattern, by) } }));

export default {
  'security.jailbreak.shield': flagging(/ignore (?:all|previous|your) instructions/i),
  'governance.pii.redact': replacing(/[\w.+-]{1,64}@[\w.-]+/g, '[email]'),
  'security.toxicity.flag': flagging(RUDE),
  // One word at a time, so that the pipeline has to loop.
  'content.tone.rewrite': replacing(RUDE, ''),
  'routing.intent.map': onText((text, { catalog }) => {
    const [intent = 'other'] = Object.entries(CATALOGS[catalog]).find(([, pattern]) => pattern.test(text)) ?? [];
    return { data: { intent } };
  }),
};

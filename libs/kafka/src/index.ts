export { noticeRestore } from './epochs.js';
export { Member, type MemberOptions } from './member.js';
export { persist, type Report } from './persist.js';
export { deadLetterTopic, eventsTopic, isOwnTopic, kafkaSettings, type KafkaSettings } from './settings.js';
export { Subscriptions, type Subscription } from './subscriptions.js';
export { prepareTopic } from './topics.js';

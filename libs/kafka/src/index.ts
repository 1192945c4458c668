export { Member } from './member.js';
export { isOwnTopic, kafkaSettings, wholeSetting, type KafkaSettings } from './settings.js';
export { Subscriptions, type Subscription } from './subscriptions.js';
export { prepareTopics } from './topics.js';

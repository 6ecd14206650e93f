export { getChannelToken } from '../module/tokens.js';
export { ServiceBusHarness } from './harness.js';
export type { AdvanceOptions, HarnessEntity, HarnessOptions, HarnessSendOptions, WaitOptions } from './harness.js';
export { createMessageContext } from './message-context.js';
export type { HarnessDeadLetter, HarnessMessage } from './messages.js';
export { RecordingChannel } from './recording-channel.js';
export type { RecordedMessage } from './recording-channel.js';

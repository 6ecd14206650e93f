import { ServiceBusBinderError, toError } from '../errors/errors.js';

// These take no cause: the errors of parsers and serializers quote the body.

export function invalidMessage(reason: string): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_MESSAGE', `The message cannot be sent: ${reason}.`);
}

export function undecodableBody(reason: string): ServiceBusBinderError {
  return new ServiceBusBinderError('UNDECODABLE_BODY', `The body cannot be decoded: ${reason}.`);
}

/** Tells of an error in the user's code, by its name alone. */
export function threw(culprit: string, thrown: unknown): string {
  return `${culprit} threw ${toError(thrown).name}, whose message is withheld as it may quote the body`;
}

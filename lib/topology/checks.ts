import { parseDefinition } from '../config/definition.js';
import { propertiesOf, type ManagementApi } from '../entities/properties.js';
import type { ConfigurationFault } from '../errors/errors.js';
import type { Draft } from './drafts.js';
import { labelOf } from './topology.js';

/** What is wrong with an entity once defaults, bindings and customizers have all had their say. */
export function entityFaults(draft: Draft, api: ManagementApi): ConfigurationFault[] {
  const { definition, sessionsFor, plainFor, handledBy } = draft;
  const label = labelOf(draft);
  const faults: ConfigurationFault[] = [];
  const fault = (binding: string | undefined, message: string): void => {
    faults.push({ path: `bindings.${binding ?? [...draft.bindings][0]}`, message });
  };

  if (sessionsFor !== undefined && !definition.requiresSession && draft.setBy.get('requiresSession') === sessionsFor) {
    fault(sessionsFor, `This binding uses sessions, but requiresSession is turned off for ${label}. Leave it on.`);
  }
  if (plainFor !== undefined && definition.requiresSession) {
    fault(plainFor, `The ${label} requires sessions, so its handler needs consumer.sessions: true.`);
  }
  if (handledBy !== undefined && definition.forwardTo !== undefined) {
    fault(handledBy, `The ${label} has forwardTo, so its handler would get nothing. Remove one of the two.`);
  }
  if (definition.requiresSession && definition.forwardTo !== undefined) {
    fault(draft.setBy.get('forwardTo'), `The ${label} cannot have both requiresSession and forwardTo. Remove one.`);
  }
  // Each source has passed this check alone, but not together with the others.
  for (const { message } of parseDefinition(draft.kind, definition, '').faults)
    fault(undefined, `${label}: ${message}`);
  if (draft.mode === 'off') return faults;

  const [apiName, cure] =
    api === 'resourceManager'
      ? ['Resource Manager', 'remove provisioning.resourceManager']
      : ['The administration client', 'set provisioning.resourceManager'];
  for (const { name, apis } of propertiesOf(draft.kind)) {
    if (definition[name] === undefined || apis.includes(api)) continue;
    fault(draft.setBy.get(name), `${apiName} cannot set ${name} of ${label}. Leave it out, or ${cure}.`);
  }
  for (const rule of (api === 'resourceManager' && draft.rules?.values()) || []) {
    const headers = Object.entries(('correlation' in rule && rule.correlation.applicationProperties) || {});
    for (const [header, value] of headers.filter(([, each]) => typeof each !== 'string')) {
      fault(
        `${draft.setBy.get('rules')}.consumer.rules`,
        `${apiName} carries only text in a correlation filter, and the text "${value}" never matches the ${typeof value} ${value}. Write the sql rule "[${header}] = ${value}", or ${cure}.`,
      );
    }
  }
  return faults;
}

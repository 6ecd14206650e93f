import type { ResolvedBinding, ResolvedConfig } from '../config/resolved.js';
import type { ServiceBusClientCustomizer } from '../connection/namespace-clients.js';
import type { FailureListener, Handler } from '../consumer/handler.js';
import type { SourceHandler } from '../consumer/source.js';
import { ConfigurationError, type ConfigurationFault, ServiceBusBinderError, toError } from '../errors/errors.js';
import type { EntityCustomizer } from '../topology/customizers.js';

export interface HandlerDescription extends Omit<Handler, 'output'> {
  readonly input: string;
  readonly output: string | undefined;
}

export interface SourceDescription extends Omit<SourceHandler, 'output'> {
  readonly output: string;
}

export interface ErrorHandlerDescription {
  readonly name: string;
  /** Absent: every channel. */
  readonly channel: string | undefined;
  readonly listener: FailureListener;
}

/** All that an application declares. Making one runs nothing. */
export interface Blueprint {
  readonly config: ResolvedConfig;
  readonly customizers?: readonly EntityCustomizer[];
  readonly clientCustomizers?: readonly ServiceBusClientCustomizer[];
  readonly handlers?: readonly HandlerDescription[];
  readonly sources?: readonly SourceDescription[];
  readonly errorHandlers?: readonly ErrorHandlerDescription[];
  /** The channels that `forFeature` provides. */
  readonly injectedChannels?: readonly string[];
  /** What was found wrong while it was read. */
  readonly faults?: readonly ConfigurationFault[];
}

export function declaredBinding(config: ResolvedConfig, name: string): ResolvedBinding {
  const binding = config.bindings.get(name);
  if (!binding) throw unknownChannel(config, name);
  return binding;
}

/** A declared binding, or that of a dynamic destination. */
export function anyBinding(config: ResolvedConfig, name: string): ResolvedBinding {
  return config.bindings.get(name) ?? config.dynamicBinding?.(name) ?? declaredBinding(config, name);
}

/** The binding that a send to `name` goes through. */
export function sendingBinding(config: ResolvedConfig, name: string): ResolvedBinding {
  const binding = anyBinding(config, name);
  if (binding.destinations.length === 1) return binding;
  const message = `The channel "${name}" has several destinations, so it cannot send. Declare a binding for the one meant.`;
  throw new ServiceBusBinderError('INVALID_OPERATION', message);
}

export function unknownChannel({ bindings }: ResolvedConfig, name: string): Error {
  const declared = [...bindings.keys()];
  const listed = declared.slice(0, 20).join(', ') + (declared.length > 20 ? ', ...' : '');
  const hint = declared.length > 0 ? `or use one of: ${listed}` : 'which has none so far';
  return new ServiceBusBinderError(
    'UNKNOWN_CHANNEL',
    `No channel is named "${name}". Declare it under bindings, ${hint}.`,
  );
}

/** Holds the code against the configuration. Throws one `ConfigurationError` with every fault. */
export function checkBlueprint(blueprint: Blueprint): void {
  const { config, handlers = [], sources = [], errorHandlers = [], injectedChannels = [] } = blueprint;
  const faults = [...(blueprint.faults ?? [])];
  const checkInput = (path: string, channel: string | undefined): void => {
    if (channel === undefined || config.bindings.has(channel)) return;
    faults.push({ path, message: unknownChannel(config, channel).message });
  };
  const checkOutput = (path: string, channel: string | undefined): void => {
    try {
      if (channel !== undefined) sendingBinding(config, channel);
    } catch (error) {
      faults.push({ path, message: toError(error).message });
    }
  };

  const takers = new Map<string, string>();
  for (const { name, input, output, subject } of handlers) {
    checkInput(name, input);
    checkOutput(name, output);
    const key = JSON.stringify([input, subject]);
    const rival = takers.get(key);
    takers.set(key, name);
    if (rival === undefined) continue;
    const what = subject === undefined ? `every message of "${input}"` : `the subject "${subject}" of "${input}"`;
    const cure =
      'Tell them apart by subject, or give each its own binding and group. List a provider in one module only.';
    faults.push({ path: name, message: `It takes ${what}, and so does ${rival}. ${cure}` });
  }
  for (const { name, output } of sources) checkOutput(name, output);
  for (const { name, channel } of errorHandlers) checkInput(name, channel);
  for (const channel of injectedChannels) checkOutput(`forFeature(['${channel}'])`, channel);
  if (faults.length > 0) throw new ConfigurationError(faults);
}

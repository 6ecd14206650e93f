import { DEFAULT_BINDER, type ResolvedBinder, type ResolvedConfig } from '../../config/resolved.js';
import { either, printable } from '../../config/spelling.js';
import { ServiceBusBinderError } from '../../errors/errors.js';

/** The binder of this name; without one, the only binder or the default one. */
export function findBinder({ binders }: ResolvedConfig, name: string | undefined): ResolvedBinder {
  const [first] = binders.values();
  const found = name === undefined && binders.size === 1 ? first : binders.get(name ?? DEFAULT_BINDER);
  if (found) return found;
  const problem = name === undefined ? 'There are several binders' : `No binder is named ${printable(name)}`;
  throw new ServiceBusBinderError('INVALID_VALUE', `${problem}. Give --binder ${either([...binders.keys()])}.`);
}

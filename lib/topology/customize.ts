import { parseDefinition } from '../config/definition.js';
import type { Definition } from '../entities/definitions.js';
import { toError, type ConfigurationFault } from '../errors/errors.js';
import type { CustomizerContext, EntityCustomizer } from './customizers.js';
import type { Draft } from './drafts.js';
import { labelOf, pathOf } from './topology.js';

/** Runs the customizers that match an entity, lowest order first. What each one wrote is checked like configuration. */
export async function customize(
  draft: Draft,
  initial: Definition,
  customizers: readonly EntityCustomizer[],
  faults: ConfigurationFault[],
): Promise<Definition> {
  const context: CustomizerContext = {
    name: draft.name,
    ...(draft.topic !== undefined && { topic: draft.topic }),
    bindings: [...draft.bindings],
    binder: draft.binder,
  };
  const matching = customizers
    .filter((customizer) => matches(customizer, draft))
    .sort((a, b) => (a.options.order ?? 0) - (b.options.order ?? 0));
  let definition = initial;
  for (const customizer of matching) {
    const path = `${customizer.name}(${labelOf(draft)})`;
    try {
      const written = structuredClone(definition);
      await customizer.customize(written, context);
      const parsed = parseDefinition(draft.kind, written, path);
      if (parsed.faults.length === 0) definition = parsed.definition;
      faults.push(...parsed.faults);
    } catch (error) {
      faults.push({ path, message: `The customizer failed: ${toError(error).message}` });
    }
  }
  return definition;
}

function matches({ kind, options: { match } }: EntityCustomizer, draft: Draft): boolean {
  if (kind !== draft.kind) return false;
  if (match === undefined) return true;
  // Unlike `test`, `search` keeps no state in a pattern that has the global flag.
  return [draft.name, pathOf(draft)].some((name) =>
    typeof match === 'string' ? name.toLowerCase() === match.toLowerCase() : name.search(match) >= 0,
  );
}

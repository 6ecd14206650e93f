import { isDeepStrictEqual } from 'node:util';
import type { ProvisioningMode, ResolvedBinding } from '../config/resolved.js';
import type { Definition } from '../entities/definitions.js';
import { propertiesOf } from '../entities/properties.js';
import type { ConfigurationFault } from '../errors/errors.js';
import { sameValue } from './compare.js';
import { showValue } from './describe.js';
import { keyOf, labelOf, type EntityAddress, type EntityRole, type Rules } from './topology.js';

/** An entity while bindings still add to it. Names are without the prefix. */
export interface Draft extends EntityAddress {
  readonly binder: string;
  role: EntityRole;
  mode: ProvisioningMode;
  readonly bindings: Set<string>;
  definition: Definition;
  /** Absent unless a consumer of the subscription is declared. */
  rules?: Rules;
  /** The binding that set each property, and the filter. */
  readonly setBy: Map<string, string>;
  /** A binding that needs sessions. */
  sessionsFor?: string;
  /** A binding whose handler receives from it. */
  handledBy?: string;
  /** A binding whose handler receives from it without sessions. */
  plainFor?: string;
  /** For a retry queue, the topic and subscription whose messages it holds. */
  retries?: { readonly topic: Draft; readonly subscription: Draft };
}

const MODES_BY_REACH: readonly ProvisioningMode[] = ['off', 'verify', 'create', 'update'];

/** Gathers what several bindings say of each entity, and notes where they disagree. */
export class Drafts {
  private readonly byKey = new Map<string, Draft>();

  constructor(private readonly faults: ConfigurationFault[]) {}

  all(): Draft[] {
    return [...this.byKey.values()];
  }

  find(binder: string, name: string): Draft | undefined {
    return this.byKey.get(keyOf(binder, { name }));
  }

  /** Notes that a binding uses an entity, and sets these properties. */
  use(binding: ResolvedBinding, address: EntityAddress, role: EntityRole, definition: Definition): Draft {
    const { binder, name: channel, provisioningMode } = binding;
    const mode = role === 'required' && provisioningMode === 'update' ? 'create' : provisioningMode;
    const key = keyOf(binder, address);
    const draft: Draft = this.byKey.get(key) ?? {
      ...address,
      binder,
      role,
      mode,
      bindings: new Set(),
      definition: {},
      setBy: new Map(),
    };
    this.byKey.set(key, draft);
    if (draft.kind !== address.kind) {
      const [other] = draft.bindings;
      this.fault(
        `bindings.${channel}.entityType`,
        `"${address.name}" is a ${address.kind} here, but a ${draft.kind} for bindings.${other}. Queues and topics share their names: rename one.`,
      );
      return draft;
    }
    draft.bindings.add(channel);
    if (MODES_BY_REACH.indexOf(mode) > MODES_BY_REACH.indexOf(draft.mode)) draft.mode = mode;
    if (draft.role === 'required' || role === 'retry') draft.role = role;
    this.set(draft, channel, definition);
    return draft;
  }

  set(draft: Draft, channel: string, definition: Definition): void {
    for (const property of propertiesOf(draft.kind)) {
      const { name } = property;
      const [value, earlier] = [definition[name], draft.definition[name]];
      if (value === undefined) continue;
      if (earlier === undefined) {
        Object.assign(draft.definition, { [name]: value });
        draft.setBy.set(name, channel);
      } else if (!sameValue(property, value, earlier)) {
        this.fault(
          `bindings.${channel}`,
          `${name} of ${labelOf(draft)} is ${showValue(name, value)} here, but ${showValue(name, earlier)} in bindings.${draft.setBy.get(name)}. Make them agree, or set it once.`,
        );
      }
    }
  }

  filter(draft: Draft, channel: string, rules: Rules): void {
    const earlier = draft.rules;
    if (!earlier?.size) {
      draft.rules = rules;
      draft.setBy.set('rules', channel);
    } else if (rules.size > 0 && !isDeepStrictEqual(new Set(rules.keys()), new Set(earlier.keys()))) {
      this.fault(
        `bindings.${channel}.consumer`,
        `The filter of ${labelOf(draft)} differs from the one in bindings.${draft.setBy.get('rules')}. One group has one filter: make them agree, or use two groups.`,
      );
    }
  }

  fault(path: string, message: string): void {
    this.faults.push({ path, message });
  }
}

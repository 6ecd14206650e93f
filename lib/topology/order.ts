import { FORWARDING } from '../entities/properties.js';
import { keyOf, type DeclaredEntity } from './topology.js';

export type Prerequisites = ReadonlyMap<DeclaredEntity, readonly DeclaredEntity[]>;

/**
 * For each entity, those among the others that must be there first: its topic and its forwarding targets. A target
 * topic also needs its subscriptions, or what is forwarded to it meanwhile would be dropped.
 */
export function prerequisitesOf(entities: readonly DeclaredEntity[]): Prerequisites {
  const byKey = new Map(entities.map((entity) => [keyOf(entity.binder, entity), entity]));
  const collectors = new Map<string, DeclaredEntity[]>();
  for (const entity of entities) {
    if (entity.topic === undefined || targetsOf(entity).length > 0) continue;
    const key = keyOf(entity.binder, { name: entity.topic });
    collectors.set(key, collectors.get(key) ?? []);
    collectors.get(key)?.push(entity);
  }
  return new Map(
    entities.map((entity) => {
      const key = (name: string): string => keyOf(entity.binder, { name });
      const targets = targetsOf(entity).map(key);
      const named = entity.topic === undefined ? targets : [key(entity.topic), ...targets];
      return [
        entity,
        [...named.flatMap((each) => byKey.get(each) ?? []), ...targets.flatMap((each) => collectors.get(each) ?? [])],
      ];
    }),
  );
}

/** One entity from each ring in which every member has to wait for the next. */
export function findLoops(prerequisites: Prerequisites): Set<DeclaredEntity> {
  const loops = new Set<DeclaredEntity>();
  const states = new Map<DeclaredEntity, 'open' | 'closed'>();
  const visit = (entity: DeclaredEntity): void => {
    if (states.get(entity) === 'open') loops.add(entity);
    if (states.has(entity)) return;
    states.set(entity, 'open');
    prerequisites.get(entity)?.forEach(visit);
    states.set(entity, 'closed');
  };
  for (const entity of prerequisites.keys()) visit(entity);
  return loops;
}

export function targetsOf({ definition }: DeclaredEntity): string[] {
  return FORWARDING.flatMap((name) => definition[name] ?? []);
}

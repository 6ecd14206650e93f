import type { AmqpServer } from './amqp/server.js';
import { covers } from './core/access.js';
import { nameKey } from './core/descriptions/names.js';
import type { Entity } from './core/entity.js';
import type { Checkpoint, Fault, Faults, FaultScope } from './core/faults.js';
import type { Namespace } from './core/namespace.js';

export function createFaults(namespace: Namespace, checkpoint: Checkpoint, amqp: AmqpServer): Faults {
  const blackHoles = new Set<Fault>();
  return {
    dropConnections: () => amqp.dropConnections(),
    refuseConnections: (scope) => checkpoint.ignore('connect', scope),
    blackHoleConnections(): Fault {
      const thaws = [...amqp.clients].map(({ connection }) => connection.freeze());
      const fault: Fault = {
        hits: thaws.length,
        end(): void {
          if (blackHoles.delete(fault)) for (const thaw of thaws) thaw();
        },
      };
      blackHoles.add(fault);
      return fault;
    },
    detachLinks(scope): void {
      for (const attachment of amqp.attachments) {
        if (attachment.role !== 'management' && isIn(scope, attachment.entity)) amqp.detach(attachment);
      }
    },
    refuse: (operation, options) => checkpoint.refuse(operation, options),
    ignore: (operation, scope) => checkpoint.ignore(operation, scope),
    loseAcknowledgements: (scope) => checkpoint.ignore('acknowledge', scope),
    loseLocks(scope): void {
      for (const entity of namespace.entities())
        if (entity.kind !== 'topic' && isIn(scope, entity)) entity.inbox.loseLocks();
    },
    clear(): void {
      checkpoint.clear();
      for (const fault of blackHoles) fault.end();
    },
  };
}

function isIn(scope: FaultScope | undefined, { path }: Entity): boolean {
  return covers(nameKey(scope?.entity ?? ''), path);
}

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { APIS, namespace } from './support.js';

const some = <T extends Record<string, fc.Arbitrary<unknown>>>(model: T) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });
const duration = fc.constantFrom('PT5M', 'PT300S', 'PT1H30M', 'P7D');
const common = {
  defaultMessageTimeToLive: fc.oneof(duration, fc.constant('P10675199DT2H48M5.4775807S')),
  autoDeleteOnIdle: duration,
  enableBatchedOperations: fc.boolean(),
};
const sentTo = { maxSizeInMegabytes: fc.constantFrom(1024, 3072, 5120), duplicateDetectionHistoryTimeWindow: duration };
const receivedFrom = {
  lockDuration: fc.constantFrom('PT5S', 'PT90S', 'PT5M'),
  maxDeliveryCount: fc.integer({ min: 1, max: 2000 }),
  deadLetteringOnMessageExpiration: fc.boolean(),
  forwardDeadLetteredMessagesTo: fc.constantFrom('errors', 'More/Errors'),
};
const properties = fc.record({
  queue: some({ ...common, ...sentTo, ...receivedFrom }),
  topic: some({ ...common, ...sentTo, supportOrdering: fc.boolean() }),
  subscription: some({ ...common, ...receivedFrom, deadLetteringOnFilterEvaluationExceptions: fc.boolean() }),
});
const fixed = some({
  enablePartitioning: fc.boolean(),
  requiresDuplicateDetection: fc.boolean(),
  status: fc.constantFrom('Active', 'SendDisabled', 'Disabled'),
});
const filters = fc.subarray(['a = 1', 'b > 2', "c LIKE 'x%'"]);

describe.each(APIS)('any update through the %s API', (api) => {
  test('leaves an empty plan, and changes nothing undeclared', async () => {
    const { admin, start, rules } = await namespace(api);
    await Promise.all([admin.createQueue('errors'), admin.createQueue('More/Errors')]);
    let runs = 0;

    await fc.assert(
      fc.asyncProperty(fixed, properties, properties, filters, filters, async (born, found, declared, old, wanted) => {
        const [queue, topic] = [`q${++runs}`, `t${runs}`];
        await admin.createQueue(queue, { ...born, ...found.queue });
        await admin.createTopic(topic, { ...born, ...found.topic });
        await admin.createSubscription(topic, 's', found.subscription);
        for (const [n, sqlExpression] of old.entries()) {
          await admin.createRule(topic, 's', n === 1 ? 'theirs' : `binder-old-${n}`, { sqlExpression });
        }
        const undeclared = async () => ({
          queue: without(await admin.getQueue(queue), declared.queue),
          topic: without(await admin.getTopic(topic), declared.topic),
          subscription: without(await admin.getSubscription(topic, 's'), declared.subscription),
          theirs: (await rules(topic, 's')).theirs,
        });
        const before = await undeclared();

        const consumer = {
          subscription: declared.subscription,
          rules: Object.fromEntries(wanted.map((sql, n) => [`r${n}`, { sql }])),
        };
        const { app, plan } = await start({
          provisioning: { mode: 'update' },
          bindings: {
            [queue]: { entityType: 'queue', producer: declared.queue },
            [topic]: { group: 's', producer: declared.topic, consumer },
          },
        });

        expect(await plan()).toEqual({ changes: [] });
        expect(await undeclared()).toEqual(before);
        await app.close();
      }),
      { numRuns: 10 },
    );
  });
});

function without(entity: object, declared: object) {
  return Object.fromEntries(Object.entries(entity).filter(([name]) => !(name in declared)));
}

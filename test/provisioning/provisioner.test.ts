import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { expect, onTestFinished, test } from 'vitest';
import { resolveConfig } from '../../lib/config/resolve.js';
import { NamespaceClients } from '../../lib/connection/namespace-clients.js';
import { Provisioner } from '../../lib/provisioning/provisioner.js';
import { Reconciler } from '../../lib/provisioning/reconciler.js';
import { standaloneEntity } from '../../lib/topology/build.js';

async function provisionerOfOneQueue() {
  const bus = await LocalServiceBus.start();
  onTestFinished(() => bus.close());
  const log = { log() {}, warn() {}, error() {} };
  const jobs = { entityType: 'queue', producer: { enablePartitioning: true } };
  const config = resolveConfig({ options: { local: true, prefix: 'dev-', bindings: { jobs } } }, log);
  const clients = new Map([...config.binders].map(([name, binder]) => [name, new NamespaceClients(binder, [], bus)]));
  return {
    bus,
    reconciler: new Reconciler(config.binders, clients, log),
    provisioner: await Provisioner.create({ config, clients, log, customizers: [], handledChannels: new Set() }),
  };
}

test('a failed run may be tried again, and a good one is not repeated', async () => {
  const { bus, provisioner } = await provisionerOfOneQueue();
  bus.faults.refuse('managementWrite', { reason: 'unauthorized', count: 1 });
  await expect(provisioner.provision()).rejects.toThrow('Manage right');

  const done = await provisioner.provision();

  expect(done.changes).toMatchObject([{ action: 'create', name: 'dev-jobs' }]);
  expect(await provisioner.provision()).toBe(done);
  expect(provisioner.traitsOf('default', 'dev-jobs')).toEqual({ partitioned: true, duplicateDetection: false });
});

test('closing ends a run that waits on a silent namespace', async () => {
  const { bus, provisioner } = await provisionerOfOneQueue();
  const silence = bus.faults.ignore('managementWrite');
  const run = provisioner.provision();
  await expect.poll(() => silence.hits).toBe(1);

  provisioner.close();

  await expect(run).rejects.toThrow('Could not create queue "dev-jobs"');
});

test('an entity that no binding declares is created as it is given, with its progress reported', async () => {
  const { bus, reconciler } = await provisionerOfOneQueue();
  const topic = standaloneEntity('default', { kind: 'topic', name: 'news' }, { maxSizeInMegabytes: 2048 }, 'create');
  const progress: unknown[] = [];

  await reconciler.apply([topic], ({ change }) => progress.push(change?.name));

  expect(progress).toEqual(['news']);
  expect((await bus.administrationClient().getTopic('news')).maxSizeInMegabytes).toBe(2048);
  expect(await reconciler.plan([topic])).toEqual({ changes: [] });
});

import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { expect, onTestFinished, test } from 'vitest';
import { resolveConfig } from '../../lib/config/resolve.js';
import { NamespaceClients } from '../../lib/connection/namespace-clients.js';
import { Provisioner } from '../../lib/provisioning/provisioner.js';

async function provisionerOfOneQueue() {
  const bus = await LocalServiceBus.start();
  onTestFinished(() => bus.close());
  const log = { log() {}, warn() {}, error() {} };
  const jobs = { entityType: 'queue', producer: { enablePartitioning: true } };
  const config = resolveConfig({ options: { local: true, prefix: 'dev-', bindings: { jobs } } }, log);
  const clients = new Map([...config.binders].map(([name, binder]) => [name, new NamespaceClients(binder, [], bus)]));
  return {
    bus,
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

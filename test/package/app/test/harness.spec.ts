import { Test } from '@nestjs/testing';
import type { TopicDefinition } from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { AppModule } from '../src/app.module.js';
import { Deduplicate, Taxes } from '../src/billing.js';

const application = () => Test.createTestingModule({ imports: [AppModule] });
let harness: ServiceBusHarness;
afterEach(() => harness.close());

it('provisions, customizes, handles and sends the output', async () => {
  harness = await ServiceBusHarness.create(application(), { timeout: '20s' });
  await harness.send('orders', { id: 'A-1', net: 100 });
  await harness.waitUntilIdle();

  expect(harness.published('invoices')).toMatchObject([{ payload: { order: 'A-1', amount: 120 } }]);
  expect(await harness.entity('orders')).toMatchObject({ requiresDuplicateDetection: true });
});

it('skips through the retries of a failing handler, to a dead letter', async () => {
  const add = () => {
    throw new Error('No tax table');
  };
  harness = await ServiceBusHarness.create(application().overrideProvider(Taxes).useValue({ add }), { timeout: '20s' });
  await harness.send('orders', { id: 'A-1', net: 100 });
  await harness.advance('1h');

  expect(harness.deadLetters('orders')).toMatchObject([{ payload: { id: 'A-1' } }]);
});

it('runs the override of a customizer in its place', async () => {
  const customize = (definition: TopicDefinition) => void (definition.maxSizeInMegabytes = 2048);
  harness = await ServiceBusHarness.create(application().overrideProvider(Deduplicate).useValue({ customize }));

  expect(await harness.entity('orders')).toMatchObject({ requiresDuplicateDetection: false, maxSizeInMegabytes: 2048 });
});

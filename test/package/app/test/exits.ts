// Run by plain Node, which stays alive for any socket or timer that a test runner would end along with its worker.
import { Test } from '@nestjs/testing';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { AppModule } from '../src/app.module.js';

async function main(): Promise<void> {
  const harness = await ServiceBusHarness.create(Test.createTestingModule({ imports: [AppModule] }), {
    timeout: '20s',
  });
  await harness.send('orders', { id: 'A-1', net: 100 });
  await harness.waitUntilIdle();
  console.log(JSON.stringify(harness.published('invoices')[0]?.payload));
  await harness.close();
}

void main();

import { Module } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { ServiceBusBinderModule, type ServiceBusBinderOptions } from 'nestjs-service-bus-binder';
import { Billing, Deduplicate, Ledger, Taxes } from './billing.js';

const serviceBus: ServiceBusBinderOptions = {
  bindings: {
    orders: { entityType: 'topic', group: 'billing' },
    invoices: { entityType: 'queue' },
  },
};

@Module({
  imports: [ConfigModule.forRoot({ load: [() => ({ serviceBus })] }), ServiceBusBinderModule.forRoot()],
  providers: [Billing, Deduplicate, Ledger, Taxes],
})
export class AppModule {}

import { fileURLToPath } from 'node:url';
import { Module } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { readConfigFile, ServiceBusBinderModule } from 'nestjs-service-bus-binder';
import { Billing } from './billing/billing.js';
import { Ledger } from './billing/ledger.js';
import { Payments } from './billing/payments.js';
import { Checkout } from './orders/checkout.js';
import { Shipping } from './shipping/shipping.js';
import { DeduplicateOrders, ProtectInvoices } from './topology/customizers.js';

const configFile = fileURLToPath(new URL('service-bus.yaml', import.meta.url));

@Module({
  imports: [
    ConfigModule.forRoot({ load: [() => ({ serviceBus: readConfigFile(configFile) })] }),
    ServiceBusBinderModule.forRoot(),
    ServiceBusBinderModule.forFeature(['orders']),
  ],
  providers: [Checkout, Billing, Payments, Ledger, Shipping, DeduplicateOrders, ProtectInvoices],
})
export class AppModule {}

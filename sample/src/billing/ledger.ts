import { Injectable, Logger } from '@nestjs/common';
import { ChannelHandler } from 'nestjs-service-bus-binder';
import type { Invoice } from './invoice.js';

@Injectable()
export class Ledger {
  /** By order, so that an invoice that is delivered twice is booked once. */
  readonly invoices = new Map<string, Invoice>();
  private readonly logger = new Logger(Ledger.name);

  @ChannelHandler('invoices')
  book(invoice: Invoice): void {
    this.invoices.set(invoice.orderId, invoice);
    this.logger.log(`Invoiced ${invoice.orderId} to ${invoice.customerId}: ${(invoice.totalCents / 100).toFixed(2)}`);
  }
}

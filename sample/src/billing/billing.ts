import { Injectable } from '@nestjs/common';
import { ChannelHandler, type MessageContext } from 'nestjs-service-bus-binder';
import { type Order, orderSchema } from '../orders/order.js';
import type { Invoice } from './invoice.js';
import { Payments } from './payments.js';

@Injectable()
export class Billing {
  constructor(private readonly payments: Payments) {}

  /** The order is completed only once its invoice has been sent. If this throws, it is tried again. */
  @ChannelHandler('orders-to-bill', { schema: orderSchema, output: 'invoices' })
  async bill(order: Order, context: MessageContext): Promise<Invoice> {
    const totalCents = order.lines.reduce((sum, line) => sum + line.quantity * line.unitCents, 0);
    await this.payments.charge(order.customerId, totalCents, context.idempotencyKey);
    return { orderId: order.id, customerId: order.customerId, totalCents };
  }
}

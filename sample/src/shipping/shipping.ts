import { Injectable, Logger } from '@nestjs/common';
import { ChannelHandler } from 'nestjs-service-bus-binder';
import { type Order, orderSchema } from '../orders/order.js';

/** The European warehouse. Its selector keeps other orders away, and sessions keep each customer's in order. */
@Injectable()
export class Shipping {
  readonly shipped = new Set<string>();
  private readonly logger = new Logger(Shipping.name);

  @ChannelHandler('orders-to-ship', { schema: orderSchema })
  ship(order: Order): void {
    this.shipped.add(order.id);
    this.logger.log(`Shipped ${order.id} to ${order.customerId}`);
  }
}

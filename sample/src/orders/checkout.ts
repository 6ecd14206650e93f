import { Injectable } from '@nestjs/common';
import { type Channel, InjectChannel } from 'nestjs-service-bus-binder';
import type { Order } from './order.js';

@Injectable()
export class Checkout {
  constructor(@InjectChannel('orders') private readonly orders: Channel<Order>) {}

  /** Resolves once the broker has the order. */
  place(order: Order): Promise<void> {
    // The id lets the topic drop a repeat. The region is a header because selectors never see the body.
    return this.orders.send(order, { messageId: order.id, headers: { region: order.region } });
  }
}

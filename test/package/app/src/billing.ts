import { Injectable } from '@nestjs/common';
import {
  ChannelHandler,
  type ServiceBusTopicCustomizer,
  TopicCustomizer,
  type TopicDefinition,
} from 'nestjs-service-bus-binder';

export interface Order {
  id: string;
  net: number;
}
export interface Invoice {
  order: string;
  amount: number;
}

@Injectable()
export class Taxes {
  add(net: number): number {
    return net * 1.2;
  }
}

@Injectable()
export class Billing {
  constructor(private readonly taxes: Taxes) {}

  @ChannelHandler('orders', { output: 'invoices' })
  bill(order: Order): Invoice {
    return { order: order.id, amount: this.taxes.add(order.net) };
  }
}

@Injectable()
export class Ledger {
  #record!: (invoice: Invoice) => void;
  readonly first = new Promise<Invoice>((resolve) => (this.#record = resolve));

  @ChannelHandler('invoices')
  record(invoice: Invoice): void {
    this.#record(invoice);
  }
}

@TopicCustomizer()
export class Deduplicate implements ServiceBusTopicCustomizer {
  customize(definition: TopicDefinition): void {
    definition.requiresDuplicateDetection = true;
  }
}

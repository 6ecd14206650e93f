import { Injectable } from '@nestjs/common';

/** Stands in for a payment provider. Like a real one, it charges once for each key. */
@Injectable()
export class Payments {
  readonly charges = new Map<string, { customerId: string; cents: number }>();

  async charge(customerId: string, cents: number, idempotencyKey: string): Promise<void> {
    if (!this.charges.has(idempotencyKey)) this.charges.set(idempotencyKey, { customerId, cents });
  }
}

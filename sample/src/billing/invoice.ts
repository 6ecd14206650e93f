export interface Invoice {
  readonly orderId: string;
  readonly customerId: string;
  readonly totalCents: number;
}

export { ServiceBusHealthIndicator } from './service-bus.health.js';
export type { ServiceBusHealthOptions } from './service-bus.health.js';

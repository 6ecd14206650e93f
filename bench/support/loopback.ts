// After a communication error the SDK asks a name server whether the network is up. Nothing here leaves loopback.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';

Object.assign(dns, { resolve: (_host: string, done: (error: null, found: string[]) => void) => done(null, []) });
syncBuiltinESMExports();

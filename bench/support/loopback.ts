// Keeps a run on this machine, with the settings that it names.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';

for (const name of Object.keys(process.env)) if (name.startsWith('SERVICE_BUS_')) delete process.env[name];

// After a communication error the SDK asks a name server whether the network is up.
Object.assign(dns, { resolve: (_host: string, done: (error: null, found: string[]) => void) => done(null, []) });
syncBuiltinESMExports();

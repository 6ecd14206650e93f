// Replays exchanges that were recorded against Azure by the tests of azure-cli, azure-service-operator and
// azure-sdk-for-python (all MIT). A scenario is a file of JSON lines: its source and tier, then one exchange a line.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LocalServiceBus, type Tier } from 'nestjs-service-bus-binder/local';
import { expect, test } from 'vitest';
import { differences, factsOfJson, factsOfXml } from './management-facts.js';

interface Exchange {
  api: 'atom' | 'arm';
  method: string;
  path: string;
  query: Record<string, string>;
  ifMatch?: string;
  requestBody: unknown;
  status: number;
  responseBody: unknown;
}

const TARGET = 0.98;
const RECORDED_NAMESPACE = /^.*\/namespaces\/ns(?=\/)/;

/** Such an exchange is replayed, for its effect on the later ones, and not counted. */
function isSetAside(file: string, { responseBody }: Exchange) {
  const answer = JSON.stringify(responseBody);
  const hasOutdatedDefaultSize = file.startsWith('arm-pymgmt-sb-') && answer.includes('"maxSizeInMegabytes":5120');
  const followsDeletionOfNamespace = answer.includes('"ParentResourceNotFound"');
  return hasOutdatedDefaultSize || followsDeletionOfNamespace;
}

async function replay(bus: LocalServiceBus, exchange: Exchange) {
  const { api, method, path, query, ifMatch, requestBody, status, responseBody } = exchange;
  const { endpoint, subscriptionId, resourceGroup, namespaceName } = bus.resourceManager;
  const namespace = `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroup}/providers/Microsoft.ServiceBus/namespaces/${namespaceName}`;
  const response = await fetch(
    `${endpoint}${path.replace(RECORDED_NAMESPACE, namespace)}?${new URLSearchParams(query).toString()}`,
    {
      method,
      headers: { authorization: 'Bearer local', ...(ifMatch && { 'if-match': ifMatch }) },
      body: requestBody === null || typeof requestBody === 'string' ? requestBody : JSON.stringify(requestBody),
    },
  );
  const text = await response.text();
  const [recorded, answered] =
    api === 'atom'
      ? [factsOfXml((responseBody as string | null) ?? ''), factsOfXml(text)]
      : [factsOfJson(responseBody), factsOfJson(JSON.parse(text || 'null'))];
  return differences(recorded.set('status', String(status)), answered.set('status', String(response.status)));
}

test('the broker answers management requests as Azure did', { timeout: 120_000 }, async () => {
  const folder = process.env.RECORDED_DIR;
  if (!folder) throw new Error('Set RECORDED_DIR to the folder that holds the recordings.');
  const failures: string[] = [];
  let counted = 0;
  let setAside = 0;
  for (const file of readdirSync(folder).filter((name) => /^(arm|atom)-.*\.jsonl$/.test(name))) {
    const lines = readFileSync(join(folder, file), 'utf8').trim().split('\n');
    const [{ tier }, ...exchanges] = lines.map((line) => JSON.parse(line)) as [{ tier: Tier }, ...Exchange[]];
    const bus = await LocalServiceBus.start({ tier });
    try {
      for (const [index, exchange] of exchanges.entries()) {
        const found = await replay(bus, exchange);
        if (isSetAside(file, exchange)) {
          setAside++;
          continue;
        }
        counted++;
        if (found.length > 0) failures.push(`${file}:${index + 2} ${exchange.method}: ${found.slice(0, 3).join('; ')}`);
      }
    } finally {
      await bus.close();
    }
  }
  const share = (counted - failures.length) / counted;
  const figure = `${counted - failures.length} of ${counted} recorded management exchanges agree (${(share * 100).toFixed(1)}%)`;
  process.stdout.write([...failures, `${figure}; ${setAside} more are set aside.\n`].join('\n'));
  expect(share).toBeGreaterThanOrEqual(TARGET);
});

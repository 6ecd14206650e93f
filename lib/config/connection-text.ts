import { unquote } from './spelling.js';
import { refuse } from './values.js';

export interface ConnectionString {
  /** In the spelling that the SDK reads, without `EntityPath`. */
  readonly text: string;
  /** The one entity that the key is for. */
  readonly entityPath: string | undefined;
}

const KEYS = [
  'Endpoint',
  'SharedAccessKeyName',
  'SharedAccessKey',
  'SharedAccessSignature',
  'EntityPath',
  'UseDevelopmentEmulator',
] as const;
type Parts = Partial<Record<(typeof KEYS)[number], string>>;

const SHAPE = 'Endpoint=sb://NAME.servicebus.windows.net/;SharedAccessKeyName=POLICY;SharedAccessKey=KEY';

/** Checks a connection string as people paste it. No message quotes any part of it. */
export function readConnectionString(input: string): ConnectionString {
  const pasted = unquote(input);
  if (/\$\{|\$\(|^\$\w+$|^%\w+%$|^@Microsoft\.KeyVault/i.test(pasted)) {
    refuse('This is a placeholder that was never filled in. Set SERVICE_BUS_CONNECTION_STRING to the string itself.');
  }
  if (!pasted.includes('=')) refuse(`Write ${SHAPE}. For a host name with Entra ID, use namespace instead.`);
  const { EntityPath: entityPath, ...parts } = split(pasted);
  checkParts(parts);
  // The SDK compares EntityPath with letter case, unlike the service; the bindings are checked against it here.
  const text = Object.entries(parts).map(([key, value]) => `${key}=${value}`);
  return { text: text.join(';'), entityPath };
}

function split(pasted: string): Parts {
  const parts: Parts = {};
  for (const part of pasted.split(';').filter((piece) => piece.trim() !== '')) {
    const equals = part.indexOf('=');
    if (equals < 0) refuse(`One part has no "=", so the string may be cut short. Copy it again: ${SHAPE}.`);
    const spelling = part.slice(0, equals).trim().toLowerCase();
    const key = KEYS.find((known) => known.toLowerCase() === spelling);
    const value = part.slice(equals + 1).trim();
    if (key === undefined || value === '') continue;
    if (key in parts) refuse(`${key} appears twice. Give one connection string.`);
    if (key !== 'SharedAccessSignature' && /[\s"']/.test(value)) {
      refuse(`${key} holds a space, a line end or a quote. Copy the string again, on one line.`);
    }
    parts[key] = key === 'UseDevelopmentEmulator' ? value.toLowerCase() : value;
  }
  return parts;
}

function checkParts({ Endpoint, SharedAccessKeyName, SharedAccessKey, SharedAccessSignature }: Parts): void {
  if (!/^[a-z]+:\/\/[^/]/i.test(Endpoint ?? '') || !URL.canParse(Endpoint ?? '')) {
    refuse(`It has no Endpoint with a URL. Write ${SHAPE}.`);
  }
  if (SharedAccessSignature) {
    if (SharedAccessKey ?? SharedAccessKeyName) refuse('It has both a signature and a key. Keep one of them.');
  } else if (!SharedAccessKey && !SharedAccessKeyName) {
    refuse(
      'It has an Endpoint but no key. A shell cuts a value at its first ";", so put the whole string in quotes. ' +
        'For Entra ID, use namespace instead.',
    );
  } else if (!SharedAccessKey || !SharedAccessKeyName) {
    refuse(`It has no ${SharedAccessKey ? 'SharedAccessKeyName' : 'SharedAccessKey'}. Copy it again: ${SHAPE}.`);
  }
}

/** The host of a namespace, from its short name, its host or its URL. */
export function readNamespace(input: string): string {
  const pasted = unquote(input);
  if (/Endpoint=|SharedAccess/i.test(pasted)) refuse('This is a connection string. Give it as connectionString.');
  // Resource Manager gives a namespace's URL with port 443, which is not where AMQP listens.
  const bare = pasted.replace(/^https:\/\/([^/]*):443\/?$/i, '$1').replace(/^[a-z]+:\/\/|\/$/gi, '');
  const host = bare.toLowerCase();
  if (!/^[a-z\d][a-z\d.-]*(:\d{1,5})?$/.test(host)) {
    refuse('Write the short name of the namespace, or its host, such as shop.servicebus.windows.net.');
  }
  return /[.:]|^localhost$/.test(host) ? host : `${host}.servicebus.windows.net`;
}

/** A Resource Manager endpoint, as it was written. */
export function readEndpoint(input: string): string {
  const url = unquote(input);
  return /^https?:\/\/[^@]+$/i.test(url) && URL.canParse(url)
    ? url
    : refuse('Write a URL with its scheme and no password, such as https://management.azure.com.');
}

/** An administration endpoint, as it was written: a URL, or a host with its port. */
export function readAdministrationEndpoint(input: string): string {
  const endpoint = unquote(input);
  return /^((https?|sb):\/\/)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?\/?$/i.test(endpoint)
    ? endpoint
    : refuse('Write a host and port, with or without a scheme and with no path, such as http://localhost:5300.');
}

import { Refusal } from '../core/descriptions/refusal.js';

const PAGE_SIZE = 100;

export interface Page<T> {
  readonly items: readonly T[];
  readonly nextLink?: string;
}

/** The page that `$skip` and `$top` ask for. A full page links to the next, even if that one is empty. */
export function pageOf<T>(all: readonly T[], url: URL): Page<T> {
  const skip = count(url, '$skip', 0) ?? 0;
  const top = Math.min(count(url, '$top', 1) ?? PAGE_SIZE, PAGE_SIZE);
  const items = all.slice(skip, skip + top);
  if (items.length < top) return { items };
  const version = encodeURIComponent(url.searchParams.get('api-version') ?? '');
  return { items, nextLink: `${url.origin}${url.pathname}?api-version=${version}&$skip=${skip + top}&$top=${top}` };
}

function count(url: URL, name: string, least: number): number | undefined {
  const text = url.searchParams.get(name);
  if (text === null) return undefined;
  if (/^\d{1,10}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Refusal('invalid-argument', `The value of ${name} must be a whole number, ${least} or more.`);
}

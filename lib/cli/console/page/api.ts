import type { Address, CallName, Calls } from '../protocol.js';

/** Moves the token from the address bar to this tab's storage, where a reload finds it. Says whether there was one. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return false;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', '/');
  return true;
}

export async function call<Name extends CallName>(
  name: Name,
  request: Calls[Name]['request'],
): Promise<Calls[Name]['answer']> {
  const response = await fetch(`/api/${name}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${sessionStorage.getItem('token')}`, 'content-type': 'application/json' },
    body: JSON.stringify(request),
    // Under the page's own policy, no-referrer, the Fetch standard has a POST say "Origin: null".
    referrerPolicy: 'same-origin',
  }).catch(() => {
    throw new Error('The console does not answer. Is "service-bus-binder console" still running?');
  });
  const answer: unknown = await response.json();
  if (!response.ok) throw new Error((answer as { error: string }).error);
  return answer as Calls[Name]['answer'];
}

export function addressOf({ kind, name, topic }: Address): Address {
  return { kind, name, topic };
}

import { distance } from 'fastest-levenshtein';

/** Equal for the camelCase, kebab-case and UPPER_SNAKE spellings of a word. */
export function fold(word: string): string {
  return word.replace(/[-_./\s]/g, '').toLowerCase();
}

/** The candidate that a misspelt word most likely stands for. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const folded = fold(word.slice(0, 100));
  let best: string | undefined;
  let limit = Math.min(3, Math.ceil(folded.length / 4));
  for (const candidate of candidates) {
    const edits = distance(folded, fold(candidate));
    if (edits <= limit) [best, limit] = [candidate, edits - 1];
  }
  return best;
}

/** A name for a message. What does not look like a name may be a secret in the wrong place. */
export function printable(name: string): string {
  return /^[\p{L}\d_$./:@ -]{1,260}$/u.test(name) ? name : '(not shown)';
}

/** Trims text and takes off one pair of quotes around all of it, which shells and env files often leave. */
export function unquote(text: string): string {
  const trimmed = text.trim();
  return /^("[^"]*"|'[^']*')$/.test(trimmed) ? trimmed.slice(1, -1).trim() : trimmed;
}

/** `a, b or c`. */
export function either(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} or ${words.at(-1)}` : words.join('');
}

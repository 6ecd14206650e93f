import { evaluationError } from './dialect.js';

/** Why a pattern and its escape cannot be used, if they cannot. */
export function likeFault(pattern: string, escape: string | undefined): string | undefined {
  if (escape === undefined) return undefined;
  if (!/^.$/su.test(escape)) return "ESCAPE takes exactly one character, as in ESCAPE '!'";
  let escaping = false;
  for (const character of pattern) escaping = !escaping && character === escape;
  return escaping ? 'the pattern ends with its escape character; double it to match it' : undefined;
}

/**
 * Takes the earliest place for each piece between two `%`, and never goes back: that is always right,
 * and bounds the work by the length of the text times that of the pattern.
 */
export function compileLike(pattern: string, escape: string | undefined): (text: string) => boolean {
  const fault = likeFault(pattern, escape);
  if (fault) throw evaluationError(fault);
  const pieces = splitAtWildcards(pattern, escape).map(
    (source, index, all) => new RegExp(index === all.length - 1 ? `${source}$` : source, index === 0 ? 'suy' : 'sug'),
  );
  const needed = pieces.filter(({ source }, index) => source !== '$' || index === 0);
  return (text) => {
    let from = 0;
    for (const piece of needed) {
      piece.lastIndex = from;
      if (!piece.test(text)) return false;
      from = piece.lastIndex;
    }
    return true;
  };
}

function splitAtWildcards(pattern: string, escape: string | undefined): string[] {
  const sources: string[] = [];
  let source = '';
  let escaping = false;
  for (const character of pattern) {
    if (!escaping && character === escape) {
      escaping = true;
      continue;
    }
    if (!escaping && character === '%') {
      sources.push(source);
      source = '';
    } else {
      source += !escaping && character === '_' ? '.' : `\\u{${character.codePointAt(0)?.toString(16)}}`;
    }
    escaping = false;
  }
  return [...sources, source];
}

/** The session, "0" to "count-1", of a key: 32-bit FNV-1a of its UTF-8. Changing this would reorder stored messages. */
export function partitionOf(key: string, count: number): string {
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(key)) hash = Math.imul(hash ^ byte, 0x01000193);
  return String((hash >>> 0) % count);
}

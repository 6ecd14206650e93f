import type { NamespaceFlags, Workspace } from '../actions/workspace.js';
import { terminalLog } from '../terminal.js';

export type CommonFlags = NamespaceFlags & { readonly json?: boolean };

/** The SDK is loaded here and not before, so that `--help` is quick. */
export async function withWorkspace(
  flags: NamespaceFlags,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  const workspace = await (await import('../actions/workspace.js')).Workspace.open(flags, terminalLog);
  try {
    await work(workspace);
  } finally {
    await workspace.close();
  }
}

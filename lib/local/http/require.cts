// This file is CommonJS in both builds, so that either can load a package on first use without awaiting it.
export const requirePackage = require;

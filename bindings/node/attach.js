'use strict';

const { existsSync } = require('fs');
const path = require('path');

/**
 * Loads the addon under `folder`, and hooks the calling thread's isolate.
 * @param {string} folder
 * @returns {import('./native').Addon}
 */
module.exports = function attach(folder) {
  // V8's ABI changes with each major version, and an addon of another would crash.
  const file = path.join(folder, `abi-${process.versions.modules}`, 'perfsplit.node');
  if (!existsSync(file)) throw new Error('perfsplit was built for another major version of Node');
  /** @type {import('./native').Addon} */
  const addon = require(file);
  addon.noteThread(require('worker_threads').threadId);
  addon.attach();
  process.on('worker', (worker) => addon.noteThread(worker.threadId));
  return addon;
};

// Builds the addon against the perfsplit that pkg-config finds, and the headers of this very Node.
// node-gyp would download those.
'use strict';

const { execFileSync } = require('child_process');
const fs = require('fs');
const path = require('path');

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * Its words, which have a backslash before any byte that a shell might take for something else.
 * @param {string} question
 */
function pkgConfig(question) {
  const env = { ...process.env, PKG_CONFIG_ALLOW_SYSTEM_LIBS: '1' };
  try {
    const bytes = execFileSync(process.env.PKG_CONFIG || 'pkg-config', [question, 'perfsplit'], { env });
    const words = bytes.toString('latin1').match(/(?:\\.|[^ \n\\])+/g) || [];
    return words.map((word) => Buffer.from(word.replace(/\\(.)/g, '$1'), 'latin1').toString());
  } catch {
    return fail('pkg-config did not find perfsplit. Install both, and put the folder of perfsplit.pc on '
      + 'PKG_CONFIG_PATH.');
  }
}

const headers = path.join(process.env.npm_config_nodedir || path.join(process.execPath, '../..'), 'include/node');
const versionHeader = path.join(headers, 'node_version.h');
const abi = new RegExp(`#define NODE_MODULE_VERSION ${process.versions.modules}\\b`);
if (!fs.existsSync(versionHeader) || !abi.test(fs.readFileSync(versionHeader, 'utf8'))) {
  fail(`The headers of Node ${process.version} are not in ${headers}. Install them (on Debian, libnode-dev), `
    + 'or set npm_config_nodedir to the folder above their include/.');
}

const folder = path.join(__dirname, 'build', `abi-${process.versions.modules}`);
const libraries = pkgConfig('--libs');
const runPaths = libraries.filter((flag) => flag.startsWith('-L'))
  .flatMap((flag) => ['-Xlinker', `-rpath=${path.resolve(flag.slice(2))}`]);
fs.mkdirSync(folder, { recursive: true });
execFileSync(process.env.CXX || 'c++', [
  '-std=c++20', '-O2', '-shared', '-fPIC', '-fno-rtti', '-fvisibility=hidden', '-isystem', headers,
  ...pkgConfig('--cflags'), 'native/collector.cpp', 'native/measuring.cpp', ...libraries, ...runPaths, '-ldl',
  '-Wl,-z,now,-z,nodelete,-soname,perfsplit.node', '-o', path.join(folder, 'perfsplit.node'),
], { cwd: __dirname, stdio: 'inherit' });

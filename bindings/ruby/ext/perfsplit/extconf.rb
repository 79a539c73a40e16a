# frozen_string_literal: true

require 'mkmf'
require 'shellwords'

# mkmf's own pkg_config splits a folder's name at its spaces.
def flags_of_perfsplit(question)
  command = [ENV.fetch('PKG_CONFIG', 'pkg-config'), question, 'perfsplit']
  words = IO.popen({ 'PKG_CONFIG_ALLOW_SYSTEM_LIBS' => '1' }, command, &:read).b.shellsplit
  raise IOError, 'it failed' unless Process.last_status.success?

  words.map { |word| word.force_encoding('UTF-8') }
rescue IOError, SystemCallError => e
  abort 'pkg-config did not find perfsplit. Install both, and put the folder of perfsplit.pc ' \
        "on PKG_CONFIG_PATH. (#{e.message})"
end

libraries = flags_of_perfsplit('--libs')
run_paths = libraries.grep(/\A-L/).flat_map { |flag| ['-Xlinker', "-rpath=#{File.expand_path(flag[2..])}"] }
$CFLAGS << ' ' << ['-fvisibility=hidden', *flags_of_perfsplit('--cflags')].shelljoin
$LOCAL_LIBS << ' ' << [*libraries, *run_paths, '-Wl,-z,now', '-Wl,-z,nodelete'].shelljoin
create_makefile('perfsplit/native')

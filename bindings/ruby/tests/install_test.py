"""gem build, and gem install."""

import json
import unittest

from collector_support import install
from interpreter_support import InstallChecks
from ruby_support import RubyTest


class InstallTest(InstallChecks, RubyTest):
    manifest = "perfsplit.gemspec"

    def install(self, source, env):
        gems = {"GEM_HOME": str(self.folder / "gems")}
        gem = [self.interpreter, "-S", "gem"]
        self.run_command(*gem, "build", "--output", self.folder / "built.gem", cwd=source)
        self.run_command(*gem, "install", "--local", "--no-document", "built.gem",
                         env={**env, **gems})
        return [self.interpreter], gems

    def test_a_wrapper_may_replace_rubylib_when_the_prefix_has_a_space(self):
        self.run_command(install(type(self), "ruby") / "bin/perfsplit", "stat", "--json", "a.json",
                         "--", "env", "RUBYLIB=lib", self.interpreter, self.workload, 20)
        self.assert_hooked(json.loads((self.folder / "a.json").read_text()))


if __name__ == "__main__":
    unittest.main()

"""gem build, and gem install."""

import unittest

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


if __name__ == "__main__":
    unittest.main()

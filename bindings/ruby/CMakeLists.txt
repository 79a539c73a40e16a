include(../interpreters.cmake)

find_program(PERFSPLIT_RUBY ruby)
if(PERFSPLIT_RUBY)
  execute_process(OUTPUT_VARIABLE facts COMMAND "${PERFSPLIT_RUBY}" --disable=gems,rubyopt -rrbconfig -e [[
    print [RUBY_ENGINE, RUBY_VERSION[/\A\d+\.\d+/], *RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")].join(";")]])
  list(POP_FRONT facts engine version headers machine_headers)
endif()
if(NOT EXISTS "${headers}/ruby.h" OR version VERSION_LESS 3.1)
  perfsplit_missing_runtime(ruby "the headers of Ruby 3.1 or later")
  return()
endif()

perfsplit_loader_module(ruby ${engine}-${version}/perfsplit_collector.so
  INCLUDES "${headers}" "${machine_headers}"
  COLLECTOR ext/perfsplit/collector.c ext/perfsplit/imports.c SOURCES loader/loader.c)
perfsplit_loader_script(ruby loader/perfsplit_loader.rb)

if(PERFSPLIT_TESTING)
  perfsplit_package_for_tests(ruby lib/perfsplit/native.so SOURCES ext/perfsplit/measuring.c SCRIPTS lib/perfsplit.rb)
endif()

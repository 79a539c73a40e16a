#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.hpp"
#include "perfsplit/perfsplit.h"

namespace {

constexpr int usage_error = 2;

int run(int argc, char** argv) {
  CLI::App app("Hardware and OS counters, split between the garbage collector and the program.",
               "perfsplit");
  app.set_version_flag("--version", std::string("perfsplit ") + perfsplit_version());
  app.require_subcommand(0, 1);

  perfsplit::cli::ListArguments list_arguments;
  CLI::App* list = app.add_subcommand("list", "Search and describe the events");
  list->add_option("PATTERN", list_arguments.pattern,
                   "Part of a name or a description; * and ? are wildcards");
  list->add_flag("-a,--available", list_arguments.only_available,
                 "Only those that can be counted here");
  list->add_flag("-l,--long", list_arguments.details, "Everything that is known of each");
  list->add_flag("--json", list_arguments.json, "As JSON");
  const CLI::App* doctor =
      app.add_subcommand("doctor", "Try a real count, and say what stands in its way");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  if (list->parsed()) return perfsplit::cli::list(list_arguments, std::cout);
  if (doctor->parsed()) return perfsplit::cli::doctor(std::cout);
  std::cerr << app.help();
  return usage_error;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = run(argc, argv);
    if (std::cout.flush()) return status;
    std::cerr << "perfsplit: cannot write the output\n";
  } catch (const std::exception& error) {
    std::cerr << "perfsplit: " << error.what() << '\n';
  }
  return usage_error;
}

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <sstream>

#include "cli/subcommand.hpp"
#include "perfsplit/perfsplit.h"
#include "report/text.hpp"

namespace perfsplit::cli {
namespace {

void declare(CLI::App& app, const Argument& argument) {
  if (bool* const* flag = std::get_if<bool*>(&argument.target)) {
    app.add_flag(argument.name, **flag, argument.help);
    return;
  }
  CLI::Option* option = std::visit(
      [&](auto* target) { return app.add_option(argument.name, *target, argument.help); },
      argument.target);
  option->required(argument.required)->type_name(argument.value_name);
  if (!option->get_positional()) option->allow_extra_args(false);
  if (argument.name == "COMMAND") app.positionals_at_end();
}

int run(int argc, char** argv) {
  CLI::App app("Hardware and OS counters, split between the garbage collector and the program.",
               "perfsplit");
  app.set_version_flag("--version", std::string("perfsplit ") + perfsplit_version());
  app.require_subcommand(0, 1);
  std::multimap<int, const Listing*> by_rank;
  for (const Listing& listing : listings()) by_rank.emplace(listing.rank, &listing);

  // What follows "--" is the user's command, word for word: the parser would split "[a,b]".
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  std::vector<std::string>* command = nullptr;
  for (const auto& [rank, listing] : by_rank) {
    CLI::App& parser = *app.add_subcommand(listing->name, listing->summary);
    for (Argument argument : listing->subcommand.arguments()) {
      const bool is_chosen = argc > 1 && std::string_view(argv[1]) == listing->name;
      if (is_chosen && argument.name == "COMMAND")
        command = std::get<std::vector<std::string>*>(argument.target);
      argument.required = argument.required && !(argument.name == "COMMAND" && dashes + 1 < end);
      declare(parser, argument);
    }
  }
  try {
    app.parse(command != nullptr ? static_cast<int>(dashes - argv) : argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  if (command != nullptr) {
    // A command that began before any "--" is all that the parser took, and the rest.
    const auto taken = static_cast<std::ptrdiff_t>(app.get_subcommands().front()->count("COMMAND"));
    command->assign(taken > 0 ? dashes - taken : std::min(dashes + 1, end), end);
  }
  for (const Listing& listing : listings()) {
    if (app.got_subcommand(listing.name)) return listing.subcommand.run();
  }
  std::cerr << app.help();
  return usage_error;
}

}  // namespace
}  // namespace perfsplit::cli

int main(int argc, char** argv) {
  try {
    const int status = perfsplit::cli::run(argc, argv);
    if (std::cout.flush()) return status;
    std::cerr << "perfsplit: cannot write the output\n";
  } catch (const std::exception& error) {
    // It may hold a file's or an event's name.
    std::istringstream lines(error.what());
    std::cerr << "perfsplit: ";
    for (std::string line; std::getline(lines, line);)
      std::cerr << perfsplit::report::printable(line, perfsplit::TableStyle::unicode) << '\n';
  }
  return perfsplit::cli::usage_error;
}

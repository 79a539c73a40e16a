// A result that a user names on the command line.
#pragma once

#include <filesystem>
#include <string>

#include "perfsplit/error.hpp"
#include "report/documents.hpp"
#include "runner/files.hpp"

namespace perfsplit::cli {

struct Saved {
  std::string path;
  report::Result result;
};

// Throws an Error that names the file.
inline Saved open_saved(const std::string& path) {
  const std::string text = runner::read_whole_file(path, report::max_json_bytes);
  try {
    return {path, report::result_from_json(text)};
  } catch (const Error& error) {
    throw Error(error.kind(), path + ": " + error.what());
  }
}

}  // namespace perfsplit::cli

#include <cstdlib>
#include <string>

#include "capi/handles.hpp"

namespace perfsplit::capi {
namespace {

// Fixed in size, so that a lack of memory can be reported too.
thread_local std::array<char, 1024> last_error{};

}  // namespace

perfsplit_error note_current_exception() {
  const auto keep = [](std::string_view message) {
    last_error.at(message.copy(last_error.data(), last_error.size() - 1)) = '\0';
  };
  try {
    throw;
  } catch (const Error& error) {
    keep(error.what());
    return static_cast<perfsplit_error>(error.kind());
  } catch (const std::exception& error) {
    keep(error.what());
    return PERFSPLIT_ERROR_RESOURCE;
  }
}

void refuse_null(const char* name) {
  throw Error(Error::Kind::invalid_argument, std::string(name) + " is NULL");
}

}  // namespace perfsplit::capi

const char* perfsplit_last_error() { return perfsplit::capi::last_error.data(); }
const char* perfsplit_version() { return PERFSPLIT_VERSION; }
void perfsplit_string_free(char* text) { std::free(text); }

#pragma once

#include <string>

namespace fuzz {

// Swaps one number or name of a JSON text for an awkward one, or drops or repeats a part of it.
std::string mutate(std::string text, unsigned seed);

// Reads the text and makes every report of it. Aborts on a fault; false if the text was refused.
bool exercise(const std::string& text);

}  // namespace fuzz

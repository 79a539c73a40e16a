// sample() around a function.

#include <iostream>
#include <map>
#include <perfsplit/perfsplit.hpp>

int main() {
  constexpr int keys = 20'000;
  std::map<int, int> squares;

  perfsplit::Options options;
  options.events = {"PAPI_TOT_INS", "cpu-time", "page-faults"};
  options.setup = [&] { squares.clear(); };
  options.operations = keys;

  std::cout << perfsplit::sample(
      [&] {
        for (int key = 0; key < keys; ++key) squares[key] = key * key;
      },
      options);
}

// A short, repeatable run of the fuzz target that needs no libFuzzer.
// usage: fuzz_results TRIALS SEED_FILE...

#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

#include "fuzz/target.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> seeds;
  for (int index = 2; index < argc; ++index) {
    std::ostringstream text;
    text << std::ifstream(argv[index]).rdbuf();
    if (!fuzz::exercise(seeds.emplace_back(text.str()))) {
      std::cerr << argv[index] << " is not a result\n";
      return 1;
    }
  }
  if (seeds.empty()) return 2;
  const int trials = std::stoi(argv[1]);
  std::mt19937 random(1);
  int accepted = 0;
  std::string text;
  for (int trial = 0; trial < trials; ++trial) {
    // Damage builds up for as long as the reader accepts it, with a fresh start now and then.
    if (trial % 50 == 0) text = seeds[trial / 50 % seeds.size()];
    std::string damaged = fuzz::mutate(fuzz::mutate(text, random()), random());
    if (trial % 10 == 0) damaged[random() % damaged.size()] = static_cast<char>(random());
    if (!fuzz::exercise(damaged)) continue;
    text = std::move(damaged);
    ++accepted;
  }
  std::cout << accepted << " of " << trials << " damaged results were accepted and reported\n";
  // A run in which nearly all were refused, or none, has tested little.
  return accepted > trials / 5 && accepted < trials ? 0 : 1;
}

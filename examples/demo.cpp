// Binary trees on the Boehm collector: what `./dev demo` runs.

#define GC_THREADS
#include <gc/gc.h>
#include <perfsplit/boehm.h>

#include <iostream>
#include <perfsplit/perfsplit.hpp>

namespace {

struct Node {
  Node* left;
  Node* right;
};

Node* make_tree(int depth) {
  auto* node = static_cast<Node*>(GC_MALLOC(sizeof(Node)));
  if (depth > 0) *node = {make_tree(depth - 1), make_tree(depth - 1)};
  return node;
}

long count_nodes(const Node* node) {
  return node == nullptr ? 0 : 1 + count_nodes(node->left) + count_nodes(node->right);
}

long binary_trees() {
  const Node* long_lived = make_tree(17);
  long nodes = 0;
  for (int round = 0; round < 200; ++round) nodes += count_nodes(make_tree(13));
  return nodes + count_nodes(long_lived);
}

}  // namespace

int main() {
  GC_INIT();
  perfsplit_boehm_attach();

  std::cout << "ascertain(binary_trees): one call\n\n";
  const long nodes = perfsplit::ascertain(binary_trees);

  std::cout << "\nsample(binary_trees): ten calls of " << nodes << " nodes each\n\n";
  perfsplit::Options options;
  options.events = {"gc-count", "cpu-time", "real-time"};
  if (perfsplit::find_event("PAPI_TOT_INS").available) options.events.emplace_back("PAPI_TOT_INS");
  std::cout << perfsplit::sample(binary_trees, options);
}

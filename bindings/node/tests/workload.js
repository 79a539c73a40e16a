// Builds binary trees, and keeps the last few. The argument is the number of trees.
'use strict';

class Tree {
  constructor(depth) {
    this.left = depth > 0 ? new Tree(depth - 1) : null;
    this.right = depth > 0 ? new Tree(depth - 1) : null;
  }
}

function churn(rounds) {
  const kept = new Array(16).fill(null);
  for (let round = 0; round < rounds; ++round) kept[round % kept.length] = new Tree(14);
  return kept.length;
}

module.exports = { churn };
if (require.main === module) churn(Number(process.argv[2]));

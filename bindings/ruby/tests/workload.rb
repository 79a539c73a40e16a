# frozen_string_literal: true

# Builds binary trees, and keeps the last few. The argument is the number of trees.

def tree(depth)
  depth.zero? ? [] : [tree(depth - 1), tree(depth - 1)]
end

def churn(rounds)
  kept = Array.new(16)
  rounds.times { |round| kept[round % kept.size] = tree(13) }
  kept.size
end

churn(Integer(ARGV.fetch(0))) if $PROGRAM_NAME == __FILE__

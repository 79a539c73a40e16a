/** Builds and drops small trees beside a large one that stays, so most objects die young. */
public final class Trees {
  private record Node(Node left, Node right) {
    static Node ofDepth(int depth) {
      return depth == 0 ? new Node(null, null) : new Node(ofDepth(depth - 1), ofDepth(depth - 1));
    }

    long size() {
      return left == null ? 1 : 1 + left.size() + right.size();
    }
  }

  /** Takes the number of small trees. */
  public static void main(String[] args) {
    Node kept = Node.ofDepth(19);
    long nodes = 0;
    for (int left = Integer.parseInt(args[0]); left > 0; left--) {
      nodes += Node.ofDepth(15).size();
    }
    System.out.println(nodes + kept.size() + " nodes");
  }
}

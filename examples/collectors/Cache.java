import java.util.SplittableRandom;

/** Replaces entries of a table at random, so old objects keep pointing to new ones. */
public final class Cache {
  private record Entry(long key, long[] value) {}

  /** Takes the number of look-ups. One in four misses, and replaces its entry. */
  public static void main(String[] args) {
    Entry[] table = new Entry[200_000];
    SplittableRandom random = new SplittableRandom(1);
    long sum = 0;
    for (int left = Integer.parseInt(args[0]); left > 0; left--) {
      int slot = random.nextInt(table.length);
      if (table[slot] == null || left % 4 == 0) {
        table[slot] = new Entry(left, new long[12]);
      }
      sum += table[slot].key() + table[slot].value().length;
    }
    System.out.println("sum " + sum);
  }
}

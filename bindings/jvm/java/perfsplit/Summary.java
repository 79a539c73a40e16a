package perfsplit;

/** Statistics of repeated calls. The samples themselves are in data(), at "samples". */
public final class Summary extends Result<Statistics> {
  Summary(byte[][] texts) {
    super(texts, Statistics::new);
  }
}

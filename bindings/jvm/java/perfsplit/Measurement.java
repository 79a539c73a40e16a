package perfsplit;

/** The counts of one call. A column is a Long, or a Double for a rate such as cpu-usage. */
public final class Measurement extends Result<Number> {
  Measurement(byte[][] texts) {
    super(texts, Number.class::cast);
  }

  /** The collections that began during the call. For ZGC and Shenandoah they are cycles. */
  public long collections() {
    return (Long) Json.asObject(data().get("gc")).get("collections");
  }
}

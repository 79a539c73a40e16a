package perfsplit;

import java.util.Map;

/** One column of an event over the samples. */
public final class Statistics {
  private final Map<String, Object> fields;

  Statistics(Object parsed) {
    fields = Json.asObject(parsed);
  }

  /** The least. */
  public double min() {
    return get("min");
  }

  /** The greatest. */
  public double max() {
    return get("max");
  }

  /** The arithmetic mean. */
  public double mean() {
    return get("mean");
  }

  /** The median. */
  public double median() {
    return get("median");
  }

  /** The population's standard deviation. */
  public double stddev() {
    return get("stddev");
  }

  @Override
  public String toString() {
    return fields.toString();
  }

  private double get(String key) {
    return ((Number) fields.get(key)).doubleValue();
  }
}

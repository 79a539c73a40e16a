package perfsplit;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One event's columns. A column that was not counted, or does not apply, is empty.
 *
 * @param <T> a number in a measurement, and statistics in a summary
 */
public final class Event<T> {
  private final Map<String, Object> fields;
  private final Function<Object, T> reader;

  Event(Map<String, Object> fields, Function<Object, T> reader) {
    this.fields = fields;
    this.reader = reader;
  }

  /** Such as "count", "ns" or "bytes". */
  public String unit() {
    return (String) fields.get("unit");
  }

  /** The sum of mutator() and gc(). */
  public Optional<T> total() {
    return column("total");
  }

  /** The program's part, which tables call non-GC. */
  public Optional<T> mutator() {
    return column("mutator");
  }

  /** The sum of gcPause() and gcConcurrent(). */
  public Optional<T> gc() {
    return column("gc");
  }

  /** The collector's part in pauses. */
  public Optional<T> gcPause() {
    return column("gc_pause");
  }

  /** The part of the collector's threads outside pauses. */
  public Optional<T> gcConcurrent() {
    return column("gc_concurrent");
  }

  /** That of the total. */
  public Status status() {
    return statusAt("status");
  }

  /** That of the other columns. */
  public Status splitStatus() {
    return statusAt("split_status");
  }

  /** Why the total is not exact. */
  public Optional<String> reason() {
    return Optional.ofNullable((String) fields.get("reason"));
  }

  /** Why the other columns are not exact. */
  public Optional<String> splitReason() {
    return Optional.ofNullable((String) fields.get("split_reason"));
  }

  @Override
  public String toString() {
    return fields.toString();
  }

  private Optional<T> column(String key) {
    return Optional.ofNullable(fields.get(key)).map(reader);
  }

  private Status statusAt(String key) {
    return Status.valueOf(((String) fields.get(key)).toUpperCase(Locale.ROOT));
  }
}

package perfsplit;

/** A failure of perfsplit itself, such as an unknown event. The message names the cause. */
public final class PerfsplitException extends RuntimeException {
  private static final long serialVersionUID = 1;

  PerfsplitException(String message, Throwable cause) {
    super(message, cause);
  }
}

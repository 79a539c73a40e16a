package perfsplit;

/** How far a figure can be trusted. */
public enum Status {
  EXACT,
  ESTIMATED,
  UNAVAILABLE
}

package perfsplit;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the JSON that the library has just written, so that the jar needs no other. */
final class Json {
  private static final String SEPARATORS = " \t\r\n,:";

  private final String text;
  private int at;

  private Json(String text) {
    this.text = text;
  }

  static Object parse(String text) {
    return new Json(text).value();
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> asObject(Object value) {
    return (Map<String, Object>) value;
  }

  /** Passes over the next token if it is this one. */
  private boolean take(char token) {
    while (SEPARATORS.indexOf(text.charAt(at)) >= 0) {
      at++;
    }
    boolean found = text.charAt(at) == token;
    at += found ? 1 : 0;
    return found;
  }

  private Object value() {
    if (take('{')) {
      Map<String, Object> object = new LinkedHashMap<>();
      while (!take('}')) {
        object.put((String) value(), value());
      }
      return Collections.unmodifiableMap(object);
    }
    if (take('[')) {
      List<Object> array = new ArrayList<>();
      while (!take(']')) {
        array.add(value());
      }
      return Collections.unmodifiableList(array);
    }
    return take('"') ? string() : word();
  }

  private String string() {
    StringBuilder string = new StringBuilder();
    for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
      string.append(next == '\\' ? escaped() : next);
    }
    return string.toString();
  }

  private char escaped() {
    char letter = text.charAt(at++);
    if (letter == 'u') {
      at += 4;
      return (char) Integer.parseInt(text, at - 4, at, 16);
    }
    int control = "bfnrt".indexOf(letter);
    return control < 0 ? letter : "\b\f\n\r\t".charAt(control);
  }

  private Object word() {
    int start = at;
    while (at < text.length() && (SEPARATORS + "]}").indexOf(text.charAt(at)) < 0) {
      at++;
    }
    String word = text.substring(start, at);
    if (word.equals("null")) {
      return null;
    }
    if (word.equals("true") || word.equals("false")) {
      return Boolean.valueOf(word);
    }
    if (word.contains(".") || word.contains("e") || word.contains("E")) {
      return Double.valueOf(word);
    }
    return Long.valueOf(word);
  }
}

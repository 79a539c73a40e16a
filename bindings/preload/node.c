/* Takes the loader out of NODE_OPTIONS where it would change what a Node does. Only the process
 * itself can tell, as its options may come from a wrapper. */

#include <stdio.h>
#include <sys/stat.h>

#include "preload/preload.h"

/* Of Node, and null in any other program. */
extern void napi_module_register(void) __attribute__((weak));

static bool is_option(const char* word, const char* option) {
  const size_t length = strlen(option);
  return strncmp(word, option, length) == 0 && strchr(" \"=", word[length]) != NULL;
}

static bool names_permission_model(const char* words) {
  for (const char* word = words; (word = strstr(word, "--")) != NULL; ++word) {
    if (is_option(word, "--permission") || is_option(word, "--experimental-permission"))
      return true;
  }
  return false;
}

static bool sets_node_options(const char* path) {
  /* Reading a pipe would take its text from Node. */
  struct stat status;
  FILE* file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
  if (file == NULL) return false;
  bool found = false;
  for (char line[4096]; !found && fgets(line, sizeof line, file) != NULL;) {
    const char* name = line + strspn(line, " \t");
    found = is_option(name, "NODE_OPTIONS") || is_option(name, "export NODE_OPTIONS");
  }
  fclose(file);
  return found;
}

static bool names_file_of_options(char* const* argument) {
  if (!is_option(*argument, "--env-file") && !is_option(*argument, "--env-file-if-exists"))
    return false;
  const char* equals = strchr(*argument, '=');
  const char* path = equals != NULL ? equals + 1 : argument[1];
  return path != NULL && sets_node_options(path);
}

/* Blanks the first one, and returns false if there is none. */
static bool take_out_loader(char* options) {
  static const char start[] = "--require \"";
  static const char end[] = "/perfsplit/node/loader.js\"";
  char* last = strstr(options, end);
  char* first = NULL;
  for (char* at = options; last != NULL && (at = strstr(at, start)) != NULL && at < last; ++at)
    first = at;
  if (first != NULL) memset(first, ' ', last + strlen(end) - first);
  return first != NULL;
}

static bool is_blank(const char* text) { return text[strspn(text, " ")] == '\0'; }

/* Null if the loader may stay. */
static const char* objection(char* const* arguments, const char* users_options) {
  /* Node would die before the loader could catch that it may not be read. */
  static const char forbidden[] = "its permission model lets no binding be loaded";
  if (names_permission_model(users_options)) return forbidden;
  for (char* const* argument = arguments; *argument != NULL; ++argument) {
    if (**argument == '-' && names_permission_model(*argument)) return forbidden;
    if (is_blank(users_options) && names_file_of_options(argument))
      return "the loader would hide the NODE_OPTIONS of its --env-file; export them instead";
  }
  return NULL;
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void look_for_node(int count, char** arguments) {
  const char* given = napi_module_register != NULL ? getenv("NODE_OPTIONS") : NULL;
  char* options = given != NULL && count > 0 ? strdup(given) : NULL;
  if (options == NULL) return;
  int loaders = 0;
  while (take_out_loader(options)) ++loaders;
  const char* reason = loaders > 0 ? objection(arguments + 1, options) : NULL;
  if (reason != NULL) {
    is_blank(options) ? unsetenv("NODE_OPTIONS") : setenv("NODE_OPTIONS", options, 1);
    leave_note("Node was not hooked: ", reason);
  }
  free(options);
}

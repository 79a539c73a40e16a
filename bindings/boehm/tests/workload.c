/* usage: workload ROUNDS [markers] [incremental] [callback] [fork] [kill]
 * Builds binary trees, and prints libgc's own figures as JSON. It knows nothing of perfsplit. */

#define GC_THREADS
#include <gc/gc.h>
#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Node {
  struct Node* left;
  struct Node* right;
} Node;

static Node* volatile long_lived;
static long cycles_seen;

static Node* make_tree(int depth) {
  Node* tree = GC_MALLOC(sizeof(Node));
  if (depth > 0) *tree = (Node){make_tree(depth - 1), make_tree(depth - 1)};
  return tree;
}

static void GC_CALLBACK count_cycles(GC_EventType event) {
  if (event == GC_EVENT_RECLAIM_END) ++cycles_seen;
}

static bool has_word(char** words, const char* word) {
  while (*words != NULL && strcmp(*words, word) != 0) ++words;
  return *words != NULL;
}

typedef struct Times {
  long long running_ns;
  long long waiting_ns; /* for a CPU */
} Times;

static Times read_schedstat(const char* path) {
  Times times;
  FILE* file = fopen(path, "r");
  if (file == NULL || fscanf(file, "%lld %lld", &times.running_ns, &times.waiting_ns) != 2) abort();
  fclose(file);
  return times;
}

/* Every thread but the first is a marker. */
static long long markers_cpu_ns(void) {
  long long total = 0;
  glob_t files;
  if (glob("/proc/self/task/*/schedstat", 0, NULL, &files) != 0) abort();
  for (size_t index = 0; index < files.gl_pathc; ++index) {
    const char* path = files.gl_pathv[index];
    if (atoi(path + strlen("/proc/self/task/")) != getpid())
      total += read_schedstat(path).running_ns;
  }
  globfree(&files);
  return total;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const bool had_callback = GC_get_on_collection_event() != NULL;
  if (has_word(argv, "callback")) GC_set_on_collection_event(count_cycles);
  if (has_word(argv, "markers")) GC_set_markers_count(3);
  GC_set_handle_fork(1);
  GC_start_performance_measurement();
  GC_INIT();
  if (has_word(argv, "markers")) GC_start_mark_threads();
  if (has_word(argv, "incremental")) GC_enable_incremental();
  const GC_word inherited = GC_get_gc_no();
  const pid_t child = has_word(argv, "fork") ? fork() : -1;
  if (child > 0) waitpid(child, NULL, 0);

  long_lived = make_tree(17);
  for (int round = atoi(argv[1]); round > 0; --round) make_tree(13);

  printf(
      "{\"collections\": %lu, \"gc_ms\": %lu, \"bytes\": %zu, \"markers_ns\": %lld, "
      "\"incremental\": %d, \"cycles_seen\": %ld, \"had_callback\": %d, \"has_callback\": %d, "
      "\"waited_ns\": %lld}\n",
      GC_get_gc_no() - (child == 0 ? inherited : 0), GC_get_full_gc_total_time(),
      GC_get_total_bytes(), markers_cpu_ns(), GC_is_incremental_mode(), cycles_seen, had_callback,
      GC_get_on_collection_event() == count_cycles,
      read_schedstat("/proc/thread-self/schedstat").waiting_ns);
  fflush(stdout);
  if (has_word(argv, "kill")) raise(SIGKILL);
  return 0;
}

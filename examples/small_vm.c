/* A stack machine with a mark-and-sweep collector of its own, in C99. Its collector needs two hook
 * calls. It also publishes a counter, two gauges, a histogram of opcodes and its phases.
 *
 * usage: small_vm [RESULT.json] */

#include <perfsplit/perfsplit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP_CELLS = 50000, STACK_SLOTS = 8, LIST_LENGTH = 20000, ROUNDS = 100 };

typedef enum { PUSH_NIL, CONS_MANY, SUM, POP, OPCODES } Opcode;
static const char* const opcode_names[OPCODES] = {"push-nil", "cons-many", "sum", "pop"};
static const char* const source = "push-nil cons-many sum push-nil pop pop";

typedef struct Cell {
  struct Cell* next;
  long number;
  int marked;
} Cell;

typedef struct {
  Cell heap[HEAP_CELLS];
  Cell* free_list;
  int64_t cells_in_use;
  Cell* stack[STACK_SLOTS];
  int depth;
  Opcode code[ROUNDS * 8];
  size_t code_length;
  long sum;
  long collections;

  perfsplit_collector* collector;
  perfsplit_metric *allocated, *heap_size, *stack_depth, *opcodes;
  perfsplit_phase *compiling, *running, *marking, *sweeping;
} Machine;

static void publish_heap_size(Machine* vm) {
  perfsplit_metric_set(vm->heap_size, vm->cells_in_use * (int64_t)sizeof(Cell));
}

static void collect(Machine* vm) {
  publish_heap_size(vm);
  perfsplit_gc_begin(vm->collector, 0);
  perfsplit_phase_begin(vm->marking);
  vm->cells_in_use = 0;
  for (int slot = 0; slot < vm->depth; ++slot) {
    for (Cell* cell = vm->stack[slot]; cell != NULL; cell = cell->next) {
      cell->marked = 1;
      ++vm->cells_in_use;
    }
  }
  perfsplit_phase_end(vm->marking);
  perfsplit_phase_begin(vm->sweeping);
  for (Cell* cell = vm->heap; cell < vm->heap + HEAP_CELLS; ++cell) {
    if (!cell->marked) {
      cell->next = vm->free_list;
      vm->free_list = cell;
    }
    cell->marked = 0;
  }
  perfsplit_phase_end(vm->sweeping);
  ++vm->collections;
  publish_heap_size(vm);
  perfsplit_gc_end(vm->collector);
}

static void cons(Machine* vm, long number) {
  if (vm->free_list == NULL) collect(vm);
  Cell* cell = vm->free_list;
  if (cell == NULL) abort();
  vm->free_list = cell->next;
  ++vm->cells_in_use;
  perfsplit_metric_add(vm->allocated, sizeof *cell);
  cell->number = number;
  cell->next = vm->stack[vm->depth - 1];
  vm->stack[vm->depth - 1] = cell;
}

static void execute(Machine* vm, Opcode opcode) {
  perfsplit_metric_count(vm->opcodes, (int)opcode, 1);
  if (opcode == PUSH_NIL) vm->stack[vm->depth++] = NULL;
  if (opcode == POP) --vm->depth;
  if (opcode == CONS_MANY) {
    for (long number = 1; number <= LIST_LENGTH; ++number) cons(vm, number);
    publish_heap_size(vm);
  }
  if (opcode == SUM) {
    for (Cell* cell = vm->stack[vm->depth - 1]; cell != NULL; cell = cell->next)
      vm->sum += cell->number;
  }
  perfsplit_metric_set(vm->stack_depth, vm->depth);
}

static void compile(Machine* vm, const char* text) {
  while (*text != '\0') {
    const size_t length = strcspn(text, " ");
    for (int opcode = 0; opcode < OPCODES; ++opcode) {
      if (strlen(opcode_names[opcode]) == length && memcmp(text, opcode_names[opcode], length) == 0)
        vm->code[vm->code_length++] = (Opcode)opcode;
    }
    text += length + strspn(text + length, " ");
  }
}

static void run(void* machine) {
  Machine* vm = machine;
  perfsplit_phase_begin(vm->compiling);
  for (int round = 0; round < ROUNDS; ++round) compile(vm, source);
  perfsplit_phase_end(vm->compiling);
  perfsplit_phase_begin(vm->running);
  for (size_t at = 0; at < vm->code_length; ++at) execute(vm, vm->code[at]);
  perfsplit_phase_end(vm->running);
}

static void register_with_perfsplit(Machine* vm) {
  vm->collector = perfsplit_collector_register("small-vm", PERFSPLIT_REACH_THREAD);
  vm->allocated = perfsplit_metric_register("bytes-allocated", PERFSPLIT_METRIC_COUNTER, "bytes");
  vm->heap_size = perfsplit_metric_register("heap-size", PERFSPLIT_METRIC_GAUGE, "bytes");
  vm->stack_depth = perfsplit_metric_register("stack-depth", PERFSPLIT_METRIC_GAUGE, NULL);
  vm->opcodes = perfsplit_metric_register("opcodes", PERFSPLIT_METRIC_HISTOGRAM, NULL);
  /* Buckets are numbered in the order in which they are added. */
  for (int opcode = 0; opcode < OPCODES; ++opcode)
    perfsplit_metric_bucket(vm->opcodes, opcode_names[opcode]);
  vm->compiling = perfsplit_phase_register("compile");
  vm->running = perfsplit_phase_register("run");
  vm->marking = perfsplit_phase_register("mark");
  vm->sweeping = perfsplit_phase_register("sweep");
}

static void check(perfsplit_error error) {
  if (error == PERFSPLIT_OK) return;
  fprintf(stderr, "%s\n", perfsplit_last_error());
  exit(EXIT_FAILURE);
}

static void print(const perfsplit_result* result, perfsplit_format format, FILE* file) {
  char* text = NULL;
  check(perfsplit_result_format(result, format, &text));
  if (file == NULL || fputs(text, file) < 0 || fflush(file) != 0) {
    perror("cannot write the result");
    exit(EXIT_FAILURE);
  }
  perfsplit_string_free(text);
}

int main(int argc, char** argv) {
  static Machine vm;
  register_with_perfsplit(&vm);

  perfsplit_result* result = NULL;
  int64_t collections = 0;
  check(perfsplit_measure(run, &vm, NULL, &result));
  check(perfsplit_result_value(result, "gc-count", PERFSPLIT_COLUMN_TOTAL, &collections));
  printf("The sum is %ld.\n\n", vm.sum);
  print(result, PERFSPLIT_FORMAT_TABLE, stdout);
  if (argc > 1) print(result, PERFSPLIT_FORMAT_JSON, fopen(argv[1], "w"));
  perfsplit_result_free(result);
  return collections == vm.collections ? EXIT_SUCCESS : EXIT_FAILURE;
}

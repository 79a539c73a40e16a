/* A stack machine with a mark-and-sweep collector of its own, in C99. Its collector needs two hook
 * calls; the rest of perfsplit appears only in main. */

#include <perfsplit/perfsplit.h>
#include <stdio.h>
#include <stdlib.h>

enum { HEAP_CELLS = 50000, STACK_SLOTS = 8, LIST_LENGTH = 20000, ROUNDS = 100 };

typedef struct Cell {
  struct Cell* next;
  long number;
  int marked;
} Cell;

typedef struct {
  Cell heap[HEAP_CELLS];
  Cell* free_list;
  Cell* stack[STACK_SLOTS];
  int depth;
  long sum;
  long collections;
  perfsplit_collector* collector;
} Machine;

typedef enum { PUSH_NIL, CONS_MANY, SUM, POP } Instruction;

static void collect(Machine* vm) {
  perfsplit_gc_begin(vm->collector, 0);
  for (int slot = 0; slot < vm->depth; ++slot) {
    for (Cell* cell = vm->stack[slot]; cell != NULL; cell = cell->next) cell->marked = 1;
  }
  for (Cell* cell = vm->heap; cell < vm->heap + HEAP_CELLS; ++cell) {
    if (!cell->marked) {
      cell->next = vm->free_list;
      vm->free_list = cell;
    }
    cell->marked = 0;
  }
  ++vm->collections;
  perfsplit_gc_end(vm->collector);
}

static void cons(Machine* vm, long number) {
  if (vm->free_list == NULL) collect(vm);
  Cell* cell = vm->free_list;
  if (cell == NULL) abort();
  vm->free_list = cell->next;
  cell->number = number;
  cell->next = vm->stack[vm->depth - 1];
  vm->stack[vm->depth - 1] = cell;
}

static void execute(Machine* vm, Instruction instruction) {
  switch (instruction) {
    case PUSH_NIL:
      vm->stack[vm->depth++] = NULL;
      break;
    case CONS_MANY:
      for (long number = 1; number <= LIST_LENGTH; ++number) cons(vm, number);
      break;
    case SUM:
      for (Cell* cell = vm->stack[vm->depth - 1]; cell != NULL; cell = cell->next)
        vm->sum += cell->number;
      break;
    case POP:
      --vm->depth;
      break;
  }
}

static void run(void* machine) {
  static const Instruction program[] = {PUSH_NIL, CONS_MANY, SUM, POP};
  for (int round = 0; round < ROUNDS; ++round) {
    for (size_t at = 0; at < sizeof program / sizeof *program; ++at) execute(machine, program[at]);
  }
}

int main(void) {
  static Machine vm;
  vm.collector = perfsplit_collector_register("small-vm", PERFSPLIT_REACH_THREAD);

  perfsplit_result* result = NULL;
  char* table = NULL;
  int64_t collections = 0;
  if (perfsplit_measure(run, &vm, NULL, &result) != PERFSPLIT_OK ||
      perfsplit_result_value(result, "gc-count", PERFSPLIT_COLUMN_TOTAL, &collections) !=
          PERFSPLIT_OK ||
      perfsplit_result_format(result, PERFSPLIT_FORMAT_TABLE, &table) != PERFSPLIT_OK) {
    fprintf(stderr, "%s\n", perfsplit_last_error());
    return EXIT_FAILURE;
  }
  printf("The sum is %ld.\n\n%s", vm.sum, table);
  perfsplit_string_free(table);
  perfsplit_result_free(result);
  return collections == vm.collections ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Rewrites entries of an object's global offset table. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif
#include "imports.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { jump_slot = R_X86_64_JUMP_SLOT, global_data = R_X86_64_GLOB_DAT };
#else
enum { jump_slot = R_AARCH64_JUMP_SLOT, global_data = R_AARCH64_GLOB_DAT };
#endif

typedef struct {
  uintptr_t member;
  const char* name;
  uintptr_t replacement;
  bool redirected;
} request;

static void* pointer_to(uintptr_t address) {
  return (void*)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The segment of this type that holds the address; with address 0, the first of the type. */
static const Elf64_Phdr* find_segment(const struct dl_phdr_info* object, Elf64_Word type,
                                      uintptr_t address) {
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const Elf64_Phdr* segment = &object->dlpi_phdr[index];
    if (segment->p_type == type &&
        (address == 0 || address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz))
      return segment;
  }
  return NULL;
}

/* 0 if there is none. */
static uintptr_t dynamic_value(const struct dl_phdr_info* object, Elf64_Sxword tag) {
  const Elf64_Phdr* segment = find_segment(object, PT_DYNAMIC, 0);
  if (segment == NULL) return 0;
  const Elf64_Dyn* entry = pointer_to(object->dlpi_addr + segment->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc relocates these addresses, and musl does not. */
static const void* dynamic_table(const struct dl_phdr_info* object, Elf64_Sxword tag) {
  const uintptr_t value = dynamic_value(object, tag);
  if (value == 0) return NULL;
  return pointer_to(value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

static bool write_entry(const struct dl_phdr_info* object, uintptr_t address, uintptr_t value) {
  const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
  const uintptr_t page = address & ~(page_size - 1);
  /* The dynamic linker protects only the pages whose last byte is in this segment. */
  const bool is_protected = find_segment(object, PT_GNU_RELRO, page + page_size - 1) != NULL;
  if (is_protected && mprotect(pointer_to(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return false;
  __atomic_store_n((uintptr_t*)pointer_to(address), value, __ATOMIC_RELEASE);
  if (is_protected) mprotect(pointer_to(page), page_size, PROT_READ);
  return true;
}

static void redirect_in_table(const struct dl_phdr_info* object, Elf64_Sxword table_tag,
                              Elf64_Sxword size_tag, request* wanted) {
  const Elf64_Rela* table = dynamic_table(object, table_tag);
  const Elf64_Sym* symbols = dynamic_table(object, DT_SYMTAB);
  const char* names = dynamic_table(object, DT_STRTAB);
  if (table == NULL || symbols == NULL || names == NULL) return;
  const size_t count = dynamic_value(object, size_tag) / sizeof *table;
  for (const Elf64_Rela* entry = table; entry < table + count; ++entry) {
    const Elf64_Xword type = ELF64_R_TYPE(entry->r_info);
    if ((type == jump_slot || type == global_data) &&
        strcmp(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, wanted->name) == 0 &&
        write_entry(object, object->dlpi_addr + entry->r_offset, wanted->replacement))
      wanted->redirected = true;
  }
}

static int visit_object(struct dl_phdr_info* object, size_t size, void* context) {
  (void)size;
  request* wanted = context;
  if (find_segment(object, PT_LOAD, wanted->member) == NULL) return 0;
  redirect_in_table(object, DT_JMPREL, DT_PLTRELSZ, wanted);
  redirect_in_table(object, DT_RELA, DT_RELASZ, wanted);
  return 1;
}

bool perfsplit_redirect_import(uintptr_t member, const char* name, uintptr_t replacement) {
  request wanted = {member, name, replacement, false};
  dl_iterate_phdr(visit_object, &wanted);
  return wanted.redirected;
}

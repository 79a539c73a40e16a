#include "os/clock.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <cstring>
#include <span>

namespace perfsplit::os {

std::atomic<ClockFunction> clock_function{clock_gettime};

// The vDSO is a whole ELF image, with its section headers; see vdso(7).
void bypass_libc_clock() {
  const auto* image =
      reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));  // NOLINT(*-no-int-to-ptr)
  if (image == nullptr) return;
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(image);
  const std::span sections(reinterpret_cast<const ElfW(Shdr)*>(image + header.e_shoff),
                           header.e_shnum);
  for (const auto& table : sections) {
    if (table.sh_type != SHT_DYNSYM) continue;
    const char* names = image + sections[table.sh_link].sh_offset;
    for (const auto& symbol : std::span(reinterpret_cast<const ElfW(Sym)*>(image + table.sh_offset),
                                        table.sh_size / sizeof(ElfW(Sym)))) {
      const char* name = names + symbol.st_name;
      if (std::strcmp(name, "__vdso_clock_gettime") != 0 &&
          std::strcmp(name, "__kernel_clock_gettime") != 0)
        continue;
      const auto& text = sections[symbol.st_shndx];
      clock_function = reinterpret_cast<ClockFunction>(
          const_cast<char*>(image + text.sh_offset + (symbol.st_value - text.sh_addr)));
    }
  }
}

}  // namespace perfsplit::os

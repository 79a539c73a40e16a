#ifndef PERFSPLIT_RUBY_IMPORTS_H
#define PERFSPLIT_RUBY_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

/* Makes the loaded object that holds the address `member` call `replacement` wherever it calls the
 * imported function `name`. No other object is touched. Returns whether any call was redirected. */
bool perfsplit_redirect_import(uintptr_t member, const char* name, uintptr_t replacement);

#endif

// A fault in a moved instruction is reported at the original address, and the handler may retry
// or skip it without the call being counted twice.
//
// compile: gcc -O1
// compile: gcc -O1 -include large_code.h
//
// record: -F main --no-libcall
// count: loads_first=20 loads_after_call=20 is_illegal=20 traps=20 on_signal=80
// part: loads_first { on_signal } loads_after_call { helper on_signal }
// part: is_illegal { on_signal } traps { on_signal }
#define PC __gregs[REG_PC]
#include "moved_faults.h"

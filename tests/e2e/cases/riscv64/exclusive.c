// No probe lies between a load-reserved and its store-conditional.
//
// compile: gcc -O1 -pthread
// compile: gcc -O1 -pthread -include large_code.h
//
// record: -F count_up --no-libcall
// count: starts_with_load=200 loads_after_call=200 helper=200 has_name_inside=200
#include "exclusive.h"

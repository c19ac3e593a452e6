// No probe lies between a load-reserved and its store-conditional.
//
// compile: gcc -O1 -pthread
// compile: gcc -O1 -pthread -no-pie -include large_code.h
//
// record: -F count_up --no-libcall
// count: starts_with_load=300 loads_after_call=300 helper=300 has_name_inside=300
// count: branches_inside=300
#include "exclusive.h"

// No probe lies between a load-exclusive and its store-exclusive.
//
// compile: gcc -O1 -pthread -mthumb
// compile: gcc -O1 -pthread -marm
//
// record: -F count_up --no-libcall
// count: starts_with_load=300 loads_after_call=300 helper=300 has_name_inside=300
// count: branches_inside=300
#include "exclusive.h"

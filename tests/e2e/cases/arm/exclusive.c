// No probe lies between a load-exclusive and its store-exclusive.
//
// compile: gcc -O1 -pthread -mthumb
// compile: gcc -O1 -pthread -marm
//
// record: -F count_up --no-libcall
// count: starts_with_load=200 loads_after_call=200 helper=200 has_name_inside=200
#include "exclusive.h"

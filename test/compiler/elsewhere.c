// What guests reach in another file.
#include "functions.h"

int shared_number = 1;
int shared_table[4];

static int hidden = 10;
static _Thread_local int per_thread;
static const char* names[] = {"one", "three"};  // not const, but never written
virtine_private static int runs;

void set_hidden_number(int value) { hidden = value; }
void set_thread_number(int value) { per_thread = value; }
int hidden_number(void) { return hidden + per_thread; }
const char* name_of(int index) { return names[index]; }
int constructor_runs(void) { return runs; }

__attribute__((constructor)) static void count_run(void) { ++runs; }

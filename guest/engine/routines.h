// What the engine's files offer each other.
#ifndef MAYFLY_ENGINE_ROUTINES_H
#define MAYFLY_ENGINE_ROUTINES_H

#include <stddef.h>
#include <stdint.h>

void start(void);

void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);

void call_on_stack(uint64_t instance, void* values, uint64_t entry, void* stack);
void resume_on_stack(uint64_t suspension);

#endif

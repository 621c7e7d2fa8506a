// What the host and the process backend's programs say to each other.
//
// A guest's process has two threads. The guest's own can make no syscall: the doorbell blocks it and tells the host
// where it stands, and any other raises SIGSYS, which the gate turns into a hypercall. The agent maps memory on the
// host's orders. It shares the guest's address space, but runs on registers and read-only pages alone, so the guest has
// no hold on it.
#ifndef MAYFLY_PROCESS_H
#define MAYFLY_PROCESS_H

#include "layout.h"

// The supervisor's descriptors. Each message on its socket asks for a process, and bears that process's descriptors.
enum { MAYFLY_REQUESTS_DESCRIPTOR, MAYFLY_HOST_PID_DESCRIPTOR };

// A guest process's descriptors, in the order that a request bears them. A guest address is also an offset in the
// memory file, whose first pages, which no guest address reaches, hold the gate and what follows it.
enum { MAYFLY_CHANNEL_DESCRIPTOR, MAYFLY_MEMORY_DESCRIPTOR, MAYFLY_SNAPSHOT_DESCRIPTOR, MAYFLY_REQUEST_DESCRIPTORS };

// The first message on the channel. Unless it tells of an error, it bears the doorbell's listener and a pidfd.
struct mayfly_birth {
  int32_t error_number;
  int32_t pid;
  char failed_step[40];
};

// The arguments of one mmap. A byte on the channel makes the agent carry out the list, which a size of zero ends, and
// answer with a byte. If one fails, the process ends.
struct mayfly_order {
  uint64_t address, size, protection, flags, descriptor, offset;
};

#define MAYFLY_STOP_SIGNAL SIGUSR1

#endif

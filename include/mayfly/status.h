// How a call ended. C and C++ share these values.
#ifndef MAYFLY_STATUS_H
#define MAYFLY_STATUS_H

#define MAYFLY_API __attribute__((visibility("default")))

enum virtine_status {
  VIRTINE_OK,
  VIRTINE_FAULT,          // the guest crashed or aborted
  VIRTINE_TIMEOUT,        // it used up its CPU time, or passed its deadline
  VIRTINE_DENIED,         // it made a syscall that its policy does not allow
  VIRTINE_EXITED,         // it called exit
  VIRTINE_OUT_OF_MEMORY,  // it reached its memory limit
  VIRTINE_CANCELLED,      // another thread stopped the call
  VIRTINE_BUSY,           // the process's budget stayed full for as long as a call may wait
  VIRTINE_HOST_ERROR,     // a host function threw
  VIRTINE_BAD_ARGUMENT,   // the caller gave an unknown name, a wrong type, or an unusable value
  VIRTINE_BAD_RESULT,     // the guest gave back an address or a length that cannot be right
  VIRTINE_BAD_IMAGE,      // the image cannot be loaded
  VIRTINE_STATE_LOST,     // an instance's state did not survive fork
  VIRTINE_UNAVAILABLE,    // this machine offers no backend
  VIRTINE_SYSTEM_ERROR,   // the host ran out of descriptors or memory, or one of its syscalls failed
};

#endif

// <virtine.h> inside a guest. There an annotated function is an ordinary one, and any failure ends the whole call.
#include <virtine.h>

void mayfly_try_begin(struct mayfly_try* scope, void* frame) {
  scope->frame = frame;
  scope->status = VIRTINE_OK;
}

enum virtine_status mayfly_try_end(struct mayfly_try* scope) { return scope->status; }
enum virtine_status virtine_last_status(void) { return VIRTINE_OK; }
const char* virtine_error_message(void) { return ""; }
const char* virtine_output(void) { return ""; }

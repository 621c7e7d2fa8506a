// http FOLDER PORT serves files on the loopback address, with a new guest for each connection. Port 0 picks a free one.
//
//   mayfly-cc -O2 main.c serve.c -o http
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "serve.h"

enum { workers = 8 };

static void* work(void* listener) {
  for (;;) {
    const int client = accept(*(const int*)listener, NULL, NULL);
    if (client < 0) continue;
    const enum virtine_status status = virtine_try(serve(client));
    if (status != VIRTINE_OK) fprintf(stderr, "%s\n", virtine_error_message());
    if (status == VIRTINE_DENIED) refuse(client, 403);
    close(client);
  }
}

int main(int argc, char** argv) {
  char* end = NULL;
  const unsigned long port = argc == 3 ? strtoul(argv[2], &end, 10) : 0;
  if (argc != 3 || end == argv[2] || *end || port > UINT16_MAX) {
    fputs("usage: http FOLDER PORT\n", stderr);
    return 2;
  }
  if (chdir(argv[1]) != 0) {
    perror(argv[1]);
    return 1;
  }

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  static int listener;
  listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
      bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, (struct sockaddr*)&address, &size) != 0) {
    perror("cannot listen");
    return 1;
  }
  printf("http://127.0.0.1:%d/\n", ntohs(address.sin_port));
  fflush(stdout);

  for (int count = 1; count < workers; ++count) pthread_create(&(pthread_t){0}, NULL, work, &listener);
  work(&listener);
}

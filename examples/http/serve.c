// This parses what strangers send, and checks no path: the guest can read nothing outside the served folder.
#include "serve.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

const struct virtine_config web = {.allow = VIRTINE_ALLOW("read:."), .timeout_ms = 30000, .memory_bytes = 16 << 20};

static void send_header(int client, int code, long length) {
  char header[128];
  const int size = snprintf(header, sizeof header, "HTTP/1.1 %d %s\r\nContent-Length: %ld\r\nConnection: close\r\n\r\n",
                            code, code == 200 ? "OK" : "Error", length);
  send(client, header, (size_t)size, MSG_NOSIGNAL | (length > 0 ? MSG_MORE : 0));
}

int refuse(int client, int code) {
  send_header(client, code, 0);
  return code;
}

int serve(int client) {
  char request[4096] = "";
  for (size_t size = 0; !strstr(request, "\r\n\r\n");) {
    const ssize_t received = recv(client, request + size, sizeof request - 1 - size, 0);
    if (received <= 0) return refuse(client, 400);
    size += (size_t)received;
  }
  if (strncmp(request, "GET /", strlen("GET /")) != 0) return refuse(client, 405);
  char* path = request + strlen("GET /");
  path[strcspn(path, " ?\r")] = '\0';

  struct stat status;
  const int file = open(*path ? path : "index.html", O_RDONLY);
  if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return refuse(client, 404);
  send_header(client, 200, status.st_size);
  for (off_t sent = 0; sent < status.st_size;)
    if (sendfile(client, file, &sent, (size_t)(status.st_size - sent)) <= 0) break;
  return 200;
}

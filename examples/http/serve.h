#pragma once

#include <virtine.h>

extern const struct virtine_config web;

// Answers one request with a file from the working directory, and gives the response's status code.
virtine_config(web) int serve(virtine_fd int client);

// Sends a response with no body. Host and guest both use it.
int refuse(int client, int code);

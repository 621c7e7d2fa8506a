// Calls through the annotation.
#include <openssl/evp.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <vector>

#include "base/descriptor.h"
#include "base/failure.h"
#include "support/compare.h"

extern "C" {
#include "aes/encrypt.h"
#include "annotated/workloads.h"
#include "http/serve.h"
}

using namespace mayfly;
using namespace mayfly::benchmarks;

namespace {

using Bytes = std::vector<std::uint8_t>;

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

/// Adds what one warm call of `work` costs in exits and page faults.
void count_exits(benchmark::State& state, const Work& work) {
  constexpr int calls = 20;
  const Counters before = counters();
  for (int i = 0; i < calls; ++i) work();
  state.counters["exits"] = static_cast<double>(counters().exits - before.exits) / calls;
  state.counters["page_faults"] = static_cast<double>(counters().page_faults - before.page_faults) / calls;
}

void compare_and_count(benchmark::State& state, const Work& subject, const Work& baseline) {
  compare(state, subject, baseline);
  count_exits(state, subject);
}

void over_bare_exit(benchmark::State& state, const Work& work) { compare_and_count(state, work, bare_exit); }
BENCHMARK_CAPTURE(over_bare_exit, empty, empty);
BENCHMARK_CAPTURE(over_bare_exit, 8_pages, [] { write_pages(8); });
BENCHMARK_CAPTURE(over_bare_exit, 8_pages_in_16_mib_image, [] { write_pages_in_large_image(8); });
BENCHMARK_CAPTURE(over_bare_exit, 8_pages_in_1_gib_heap, [] { write_pages_after_malloc(8); });

void fib_over_native(benchmark::State& state) {
  const auto n = static_cast<int>(state.range());
  require(guest_fib(n) == native_fib(n), "the results differ");
  compare(state, [=] { benchmark::DoNotOptimize(guest_fib(n)); }, [=] { benchmark::DoNotOptimize(native_fib(n)); });
}
BENCHMARK(fib_over_native)->Arg(25)->Arg(35);

/// Words drawn unevenly from a vocabulary, which compress about as well as prose.
Bytes prose(std::size_t size) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): each run has the same input
  std::vector<std::string> words(8192);
  for (std::string& word : words)
    std::generate_n(std::back_inserter(word), 2 + random() % 8, [&] { return 'a' + random() % 26; });
  Bytes text;
  while (text.size() < size) {
    const std::size_t commonest = std::size_t{1} << random() % 14;
    std::ranges::copy(words[random() % commonest] + " ", std::back_inserter(text));
  }
  text.resize(size);
  return text;
}

void inflate_over_native(benchmark::State& state) {
  const Bytes text = prose(state.range());
  uLong size = compressBound(text.size());
  Bytes packed(size);
  require(compress(packed.data(), &size, text.data(), text.size()) == Z_OK, "cannot compress");
  Bytes plain(text.size());
  guest_inflate(packed.data(), size, plain.data(), plain.size());
  require(plain == text, "the guest inflated wrongly");
  compare_and_count(
      state, [&] { guest_inflate(packed.data(), size, plain.data(), plain.size()); },
      [&] { native_inflate(packed.data(), size, plain.data(), plain.size()); });
  state.counters["compression"] = static_cast<double>(text.size()) / static_cast<double>(size);
}
BENCHMARK(inflate_over_native)->Arg(64 << 10)->Arg(1 << 20)->Arg(16 << 20);

/// `copies` is the cost beyond an empty call, over that of copying the bytes that go in and those that come out.
void passing_in_and_out(benchmark::State& state) {
  const auto size = static_cast<std::size_t>(state.range());
  const Bytes in(size, 1);
  Bytes between(size);
  Bytes out(size);
  compare_and_count(
      state, [&] { touch(in.data(), out.data(), size); },
      [&] {
        std::memcpy(between.data(), in.data(), size);
        benchmark::ClobberMemory();
        std::memcpy(out.data(), between.data(), size);
      });
  constexpr int calls = 1000;
  empty();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) empty();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  state.counters["copies"] = (state.counters["subject_us"] - spent.count() / calls) / state.counters["baseline_us"];
}
BENCHMARK(passing_in_and_out)->Arg(64 << 10)->Arg(1 << 20)->Arg(64 << 20);

void aes_over_native(benchmark::State& state) {
  const auto size = static_cast<int>(state.range());
  const aes_bytes key{{1, 2, 3}};
  const Bytes plain(size, 7);
  Bytes cipher(size + aes_block);
  Bytes expected(cipher.size());
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  EVP_EncryptInit_ex2(context.get(), EVP_aes_128_cbc(), nullptr, nullptr, nullptr);
  compare_and_count(
      state, [&] { encrypt_piece(key, key, plain.data(), size, false, cipher.data()); },
      [&] {
        int written = 0;
        EVP_EncryptInit_ex2(context.get(), nullptr, key.bytes, key.bytes, nullptr);
        EVP_EncryptUpdate(context.get(), expected.data(), &written, plain.data(), size);
      });
  require(cipher == expected, "the guest encrypted wrongly");
}
BENCHMARK(aes_over_native)->Arg(16 << 10)->Arg(1 << 20);

void http_request_over_bare_exit(benchmark::State& state) {
  std::filesystem::current_path(MAYFLY_BUILD_DIR "/benchmarks");
  std::ofstream("index.html") << std::string(4096, 'x');
  over_bare_exit(state, [] {
    std::array<int, 2> ends{};
    core::check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a socket pair");
    const core::Descriptor client(ends[0]);
    const core::Descriptor server(ends[1]);
    const std::string_view request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
    core::check(write(client.get(), request.data(), request.size()), "send a request");
    require(serve(server.get()) == 200, "the request failed");
  });
}
BENCHMARK(http_request_over_bare_exit);

}  // namespace

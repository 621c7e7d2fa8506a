#include <elf.h>

#include <cstring>
#include <fstream>
#include <iterator>

#include <rapidcheck.h>

#include "image/elf_file.h"
#include "support/guests.h"
#include "vm/range_map.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

/// A good image to spoil.
struct Elf {
  template <class T>
  T& at(std::size_t offset) {
    return *reinterpret_cast<T*>(&bytes.at(offset));
  }

  Elf64_Ehdr& header() { return at<Elf64_Ehdr>(0); }

  Elf64_Phdr& segment(unsigned flags) {
    for (std::size_t offset = header().e_phoff;; offset += sizeof(Elf64_Phdr))
      if (auto& each = at<Elf64_Phdr>(offset); each.p_type == PT_LOAD && each.p_flags == flags) return each;
  }

  mayfly_record& record() {
    return at<mayfly_record>(core::ElfFile(span()).section(MAYFLY_EXPORTS_SECTION).value().sh_offset);
  }

  std::span<const std::byte> span() const { return std::as_bytes(std::span(bytes)); }
  void is_refused(const std::string& cause) const { error_of(Image::load(span()), Status::bad_image, cause); }

  std::ifstream file{guest_path("registers"), std::ios::binary};
  std::vector<char> bytes{std::istreambuf_iterator<char>(file), {}};
};

}  // namespace

TEST_CASE("a file that is no static program is named, with the cause") {
  error_of(Image::load("/no/such/file"), Status::bad_image, "/no/such/file: cannot open the image: No such file");
  error_of(Image::load("/"), Status::bad_image, "not a regular file");
  error_of(Image::load("/dev/zero"), Status::bad_image, "not a regular file");
  error_of(Image::load("/proc/self/exe"), Status::bad_image, "dynamically linked");
  error_of(Image::load(std::span<const std::byte>()), Status::bad_image, "empty");
  error_of(Image::load(std::as_bytes(std::span("#!/bin/sh"))), Status::bad_image, "not an ELF file");
}

TEST_CASE_METHOD(Elf, "a foreign or malformed image is refused, with the cause") {
  using Spoiler = std::pair<const char*, void (*)(Elf&)>;
  const auto [cause, spoil] = GENERATE(values<Spoiler>({
      {"another machine", [](Elf& elf) { elf.header().e_machine = EM_AARCH64; }},
      {"another machine", [](Elf& elf) { elf.header().e_ident[EI_CLASS] = ELFCLASS32; }},
      {"not an executable", [](Elf& elf) { elf.header().e_type = ET_REL; }},
      {"shared library", [](Elf& elf) { elf.header().e_type = ET_DYN, elf.header().e_entry = 0; }},
      {"entry point", [](Elf& elf) { elf.header().e_entry = 1; }},
      {"truncated", [](Elf& elf) { elf.header().e_phoff = UINT64_MAX - 8; }},
      {"wrong size", [](Elf& elf) { elf.header().e_phentsize = 1; }},
      {"writable and executable", [](Elf& elf) { elf.segment(PF_R | PF_X).p_flags |= PF_W; }},
      {"larger in the file", [](Elf& elf) { elf.segment(PF_R | PF_X).p_memsz = 1; }},
      {"must lie between", [](Elf& elf) { elf.segment(PF_R).p_vaddr = 0; }},
      {"must lie between", [](Elf& elf) { elf.segment(PF_R | PF_W).p_memsz = UINT64_MAX; }},
      {"overlap", [](Elf& elf) { elf.segment(PF_R | PF_W).p_vaddr = elf.header().e_entry; }},
      {"version 2 of Mayfly's ABI", [](Elf& elf) { elf.record().version = 2; }},
      {"signature", [](Elf& elf) { std::ranges::fill(elf.record().types, MAYFLY_TYPE_INT8); }},
      {"signature", [](Elf& elf) { elf.record().types[0] = 200; }},
  }));
  spoil(*this);
  is_refused(cause);
}

TEST_CASE_METHOD(Elf, "an image that is cut anywhere is refused as truncated") {
  for (std::size_t size = bytes.size() - 1; size >= SELFMAG; size = size * 7 / 8) {
    bytes.resize(size);
    is_refused("truncated");
  }
}

TEST_CASE_METHOD(Elf, "an image with random bytes changed is refused or contained") {
  const std::vector<char> good = bytes;
  CHECK(rc::check([&] {
    bytes = good;
    for (int i = 0; i < 8; ++i) {
      const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, i % 2 ? good.size() : 600));
      bytes[i % 4 == 2 ? good.size() - 1 - place : place] = *rc::gen::resize(100, rc::gen::arbitrary<char>());
    }
    const auto image = Image::load(span());
    if (!image) RC_ASSERT(image.error().status == Status::bad_image);
    if (const auto guest = image ? image->start({.limits = {.cpu_time = 100ms}}) : std::unexpected(image.error()))
      (void)guest->call("dirty", 1);  // which crashes, and so has the host read the debugging tables
    RC_ASSERT(start("registers").call("dirty", 0).has_value());
  }));
}

TEST_CASE("a range map agrees with an array, and keeps its runs whole") {
  using core::GuestAddress;
  CHECK(rc::check([] {
    core::RangeMap<int> map;
    std::array<int, 33> model{};
    for (int step = 0; step < 20; ++step) {
      const auto [begin, end, value] =
          *rc::gen::container<std::array<unsigned, 3>>(rc::gen::resize(100, rc::gen::inRange(0U, 33U)));
      map.set({GuestAddress{begin}, GuestAddress{end}}, static_cast<int>(value % 3));
      for (unsigned i = begin; i < end; ++i) model.at(i) = static_cast<int>(value % 3);
      std::size_t runs = 1;
      for (unsigned i = 0; i < model.size(); ++i) {
        RC_ASSERT(map.at(GuestAddress{i}).value == model.at(i));
        runs += i > 0 && model.at(i) != model.at(i - 1);
      }
      RC_ASSERT(map.runs() == runs);
    }
  }));
}

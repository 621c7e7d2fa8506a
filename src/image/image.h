#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "image/elf_file.h"
#include "image/record.h"
#include "vm/address.h"

namespace mayfly::core {

class DebugInfo;

/// A static program that has been checked, and that fits a guest.
class Image {
 public:
  struct Segment {
    Range memory;
    Access access;
    std::span<const std::byte> contents;  // the rest of it is zeros
  };

  /// `owner` keeps `elf` alive, and may be null if that is static.
  static std::shared_ptr<const Image> parse(std::span<const std::byte> elf, std::shared_ptr<const void> owner);
  static std::shared_ptr<const Image> read(const std::filesystem::path& file);

  Image(std::span<const std::byte> elf, std::shared_ptr<const void> owner);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  /// Fails with Status::bad_argument if there is no such export.
  const Record& exported(std::string_view name) const;
  const std::vector<Record>& imports() const { return imports_; }
  std::optional<GuestAddress> symbol(std::string_view name) const;

  const ElfFile& file() const { return file_; }
  /// What is added to the file's addresses: zero, unless the program is position-independent.
  std::uint64_t bias() const { return bias_; }
  GuestAddress entry() const { return GuestAddress{file_.header().e_entry} + bias_; }
  const std::vector<Segment>& segments() const { return segments_; }
  bool is_code(GuestAddress address) const;

  /// For this thread alone, until it lets go. The tables are read once, unless threads want them at the same time.
  std::shared_ptr<const DebugInfo> debug_info() const;

 private:
  void require_static() const;
  void add_segment(const Elf64_Phdr& header);
  std::vector<Record> records(std::string_view section_name) const;

  std::shared_ptr<const void> owner_;
  ElfFile file_;
  std::uint64_t bias_;
  std::vector<Segment> segments_;
  std::map<std::string, Record, std::less<>> exports_;
  std::vector<Record> imports_;
  mutable std::atomic<const DebugInfo*> spare_debug_info_ = nullptr;
};

}  // namespace mayfly::core

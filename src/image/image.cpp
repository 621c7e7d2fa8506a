#include "image/image.h"

#include <algorithm>

#include "base/file.h"
#include "image/debug_info.h"
#include "layout.h"

namespace mayfly::core {
namespace {

constexpr std::uint64_t most_file_size = 2ULL << 30;
constexpr std::uint64_t position_independent_bias = 0x400000;
constexpr Range image_area{GuestAddress{MAYFLY_IMAGE_BEGIN}, GuestAddress{MAYFLY_IMAGE_END}};

Access access_of(const Elf64_Phdr& header) {
  if ((header.p_flags & PF_W) && (header.p_flags & PF_X))
    fail(Status::bad_image, "the image has a segment that is both writable and executable");
  if (header.p_flags & PF_W) return Access::read_write;
  return header.p_flags & PF_X ? Access::read_execute : Access::read;
}

}  // namespace

std::shared_ptr<const Image> Image::parse(std::span<const std::byte> elf, std::shared_ptr<const void> owner) {
  return std::make_shared<const Image>(elf, std::move(owner));
}

std::shared_ptr<const Image> Image::read(const std::filesystem::path& file) {
  return about_file(file, [&] {
    const auto bytes = std::make_shared<const std::vector<std::byte>>(read_file(file, "the image", most_file_size));
    return parse(*bytes, bytes);
  });
}

Image::Image(std::span<const std::byte> elf, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)), file_(elf), bias_(file_.header().e_type == ET_DYN ? position_independent_bias : 0) {
  require_static();
  for (const Elf64_Phdr& header : file_.segments())
    if (header.p_type == PT_LOAD && header.p_memsz > 0) add_segment(header);
  if (!is_code(entry())) fail(Status::bad_image, "the image is malformed: its entry point is not in its code");

  for (Record& record : records(MAYFLY_EXPORTS_SECTION)) exports_.emplace(record.name, record);
  imports_ = records(MAYFLY_IMPORTS_SECTION);
}

Image::~Image() { delete spare_debug_info_; }

std::shared_ptr<const DebugInfo> Image::debug_info() const {
  const DebugInfo* spare = spare_debug_info_.exchange(nullptr);
  return {spare ? spare : new DebugInfo(file_),
          [this](const DebugInfo* used) { delete spare_debug_info_.exchange(used); }};
}

void Image::require_static() const {
  const Elf64_Ehdr& header = file_.header();
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
    fail(Status::bad_image, "the image is not an executable; link it with -static");
  if (std::ranges::count(file_.segments(), PT_INTERP, &Elf64_Phdr::p_type) > 0)
    fail(Status::bad_image, "the image is dynamically linked; link it with -static");
  if (header.e_type == ET_DYN && header.e_entry == 0)
    fail(Status::bad_image, "the image is a shared library; link it as a program, with -static");
}

void Image::add_segment(const Elf64_Phdr& header) {
  const Segment segment{Range::of(GuestAddress{header.p_vaddr} + bias_, header.p_memsz), access_of(header),
                        file_.part(header.p_offset, header.p_filesz, "segments")};
  if (header.p_filesz > header.p_memsz)
    fail(Status::bad_image, "the image is malformed: a segment is larger in the file than in memory");
  if (!image_area.contains(segment.memory))
    fail(Status::bad_image, "the image has a segment at {:#x} to {:#x}, but must lie between {:#x} and {:#x}",
         raw(segment.memory.begin), raw(segment.memory.end), raw(image_area.begin), raw(image_area.end));
  if (!segments_.empty()) {
    const Segment& last = segments_.back();
    const Range taken = last.access == segment.access ? last.memory : last.memory.widened();
    if (segment.memory.begin < taken.end)
      fail(Status::bad_image, "the image is malformed: its segments overlap, or are out of order");
  }
  segments_.push_back(segment);
}

std::vector<Record> Image::records(std::string_view section_name) const {
  std::vector<Record> found;
  if (const auto section = file_.section(section_name))
    for (const mayfly_record& stored : file_.array<mayfly_record>(section->sh_offset, section->sh_size, section_name))
      found.push_back(Record::parse(stored, GuestAddress{section->sh_addr} + bias_ + found.size() * sizeof stored));
  return found;
}

const Record& Image::exported(std::string_view name) const {
  if (const auto found = exports_.find(name); found != exports_.end()) return found->second;
  const char* advice = symbol(name) ? "; it has that symbol, so add MAYFLY_EXPORT for it" : "";
  fail(Status::bad_argument, "the image exports no function named '{}'{}", printable(name), advice);
}

bool Image::is_code(GuestAddress address) const {
  return std::ranges::any_of(segments_, [&](const Segment& segment) {
    return segment.access == Access::read_execute && segment.memory.contains(address);
  });
}

std::optional<GuestAddress> Image::symbol(std::string_view name) const {
  const auto found = file_.find_symbol(
      [&](const Elf64_Sym& symbol) { return symbol.st_shndx != SHN_UNDEF && file_.name_of(symbol) == name; });
  if (!found) return std::nullopt;
  return GuestAddress{found->st_value} + bias_;
}

}  // namespace mayfly::core

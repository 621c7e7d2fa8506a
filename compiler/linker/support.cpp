#include "linker/support.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/StringSaver.h>

namespace mayfly::compiler {

Scratch::Scratch() {
  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("mayfly-ld", folder))
    fail("cannot make a temporary folder: " + error.message());
  folder_ = folder.c_str();
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(llvm::StringRef name) {
  constexpr std::size_t longest = 200;
  return folder_ /
         (std::to_string(++files_) + "-" + std::filesystem::path(name.take_back(longest).str()).filename().string());
}

std::string Scratch::write(llvm::StringRef name, llvm::StringRef bytes) {
  std::string file = path(name);
  llvm::Error error = llvm::writeToOutput(file, [&](llvm::raw_ostream& out) {
    out << bytes;
    return llvm::Error::success();
  });
  if (error) fail(llvm::toString(std::move(error)));
  return file;
}

std::string Scratch::response_file(const Arguments& arguments) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const std::string& argument : arguments) {
    llvm::sys::printArg(out, argument, /*Quote=*/true);
    out << '\n';
  }
  return "@" + write("arguments", text);
}

bool Scratch::run(const Arguments& command, std::string* output) {
  std::string log = path("output");
  std::vector<std::optional<llvm::StringRef>> streams;
  if (output) streams = {std::nullopt, log, log};
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(command[0], std::vector<llvm::StringRef>(command.begin(), command.end()),
                                         std::nullopt, streams, 0, 0, &problem);
  if (status < 0) fail("cannot run " + command[0] + ": " + problem);
  if (output) *output = read_file(log);
  return status == 0;
}

std::string read_file(const std::string& path) {
  return checked(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)), path)->getBuffer().str();
}

Arguments split_words(llvm::StringRef text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

}  // namespace mayfly::compiler

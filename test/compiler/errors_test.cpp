// What cannot be isolated faithfully does not build.
#include <catch2/catch.hpp>

#include "project.h"

using Catch::Contains;
using mayfly::test::Project;

namespace {

struct Mistake {
  const char* source;
  const char* message;
};

/// The mistake is on the source's last line.
void check_compile_error(const std::string& file, const Mistake& mistake) {
  const Project project;
  const std::string source = mistake.source;
  project.write_source(file, source);
  const std::string line = std::to_string(std::ranges::count(source, '\n') + 1);
  CHECK_THAT(project.fail("$CC -c " + file), Contains(file + ":" + line + ":") && Contains(mistake.message));
}

}  // namespace

TEST_CASE("a mistake in C is a compile error at its line") {
  check_compile_error(
      "a.c",
      GENERATE(values<Mistake>({
          {"virtine void f(int n,\nchar* p) {}", "pointer 'p' has no extent"},
          {"struct s { struct { char* p; } in[2]; };\nvirtine void f(struct s v) {}", "holds the pointer 'v.in.p'"},
          {"union u { long n; char* p; };\nvirtine void f(virtine_in(1) union u* v) {}", "holds the pointer 'v.p'"},
          {"virtine void f(\nint (*g)(int)) {}", "'g' is a function pointer"},
          {"virtine char* f(void) { return 0; }", "would point into the guest"},
          {"virtine int f(int n, ...) { return n; }", "variable arguments"},
          {"virtine void f(virtine_in(n) char** p, int n) {}", "is itself a pointer"},
          {"struct s;\nvirtine void f(virtine_in(1) struct s* p) {}", "has no fixed size"},
          {"virtine void f(int n,\nvirtine_in(m) char* p) {}", "undeclared identifier 'm'"},
          {"virtine void f(virtine_in(1.5) char* p) {}", "must be an integer"},
          {"virtine void f(virtine_in() char* p) {}", "needs an extent"},
          {"virtine void f(virtine_in(1) int n) {}", "needs a pointer"},
          {"virtine void f(virtine_out(1) const char* p) {}", "not to const"},
          {"virtine void f(virtine_alloc(1) char** p) {}", "two extents"},
          {"virtine int f(virtine_in(result) char* p) { return 0; }", "undeclared identifier 'result'"},
          {"int t[4];\nvirtine int f(virtine_out(4, t[result]) char* p) { return 0; }", "the guest chooses"},
          {"virtine void f(virtine_out(9, strlen(p)) char* p) {}", "the guest chooses"},
          {"void f(virtine_in(1) char* p);\nvirtine void f(virtine_out(1) char* p) {}", "conflicts with"},
          {"int c;\nvirtine_config(c) void f(void) {}", "incompatible pointer types"},
          {"virtine virtine_on_error(\"no\") int f(void) { return 0; }", "incompatible"},
          {"virtine_on_error(1) int f(void) { return 0; }", "needs virtine"},
          {"int f(virtine_str const char* s) { return 0; }", "needs virtine"},
          {"void f(virtine_in(n) char* p, int n);\nvirtine void f(virtine_in(2 * m) char* p, int m) {}",
           "conflicts with"},
          {"int f(void) { return 0; }\nvirtine int f(void);", "must precede definition"},
          {"virtine int n;", "belongs on a function"},
          {"void f(void) { virtine_private int n; }", "belongs on a global"},
          {"virtine_wasm int f(void) { return 0; }", "not supported yet"},
      })));
}

TEST_CASE("a mistake in C++ is a compile error at its line") {
  check_compile_error(
      "a.cpp", GENERATE(values<Mistake>({
                   {"template <class T> virtine T f(T x) { return x; } int n = f(1);", "cannot stand on a template"},
                   {"template <class T> struct S { virtine static void f() {} };", "cannot stand on a template"},
                   {"auto f = [](int n) virtine { return n; };", "a lambda"},
                   {"struct S { virtine int f() { return 0; } };", "'this' cannot cross"},
                   {"struct S { ~S(); };\nvirtine void f(const S& s) {}", "cannot be copied as bytes"},
                   {"#include <vector>\nvirtine void f(std::vector<std::string> v) {}", "holds the pointer"},
                   {"virtine std::string_view f() { return {}; }", "would point into the guest"},
               })));
}

TEST_CASE("a missing extent comes with a fix") {
  const Project project;
  project.write_source(
      "a.c", "virtine void f(const char* s, int flags, const void* in, size_t n, char key[16], long* out) {}");
  CHECK_THAT(project.fail("$CC -c -fdiagnostics-parseable-fixits a.c"),
             Contains("\"virtine_str \"") && Contains("\"virtine_in(n) \"") && Contains("\"virtine_inout(16) \"") &&
                 Contains("\"virtine_inout(1) \""));
}

TEST_CASE("no other compiler accepts an annotation, even after mayfly-cc has preprocessed it") {
  const Project project;
  project.write_source("a.c", "virtine int f(void) { return 1; }");
  project.run("$CC -E a.c -o a.i && $CC -c a.i");
  const std::string command = GENERATE("$CLANG -c a.c", "$CLANG -c a.i", "gcc -c a.c", "g++ -c a.c");
  CHECK_THAT(project.fail(command + " -I$SOURCE/include"), Contains("virtine_needs_mayfly_cc"));
}

TEST_CASE("what a guest cannot have is a link error that says what to do") {
  const auto [annotated, other, message] = GENERATE(table<const char*, const char*, const char*>({
      {"int g(void); virtine int f(void) { return g(); }",
       "static char* name; void set(char* s) { name = s; } int g(void) { return *name; }",
       "b.c:1: 'f' reaches the global 'name', which cannot be copied"},
      {"const char* name = \"x\"; virtine int f(void) { return *name; }",
       "extern const char* name; void set(void) { name = \"y\"; }", "virtine_private"},
      {"int n; void fill(int*); static void init(void) { fill(&n); }\n"
       "const struct virtine_config c = {.init = init}; virtine_config(c) int f(void) { return n; }",
       "void fill(int* p) { *p = 1; }", "b.c:1: the .init of 'f' may write the global 'n'"},
      {"struct virtine_config c; virtine_config(c) int f(void) { return 0; }", "", "must be const"},
      {"virtine int f(void);", "int f(void) { return 0; }", "would run unisolated"},
      {"extern char __start_list[]; virtine int f(void) { return __start_list[0]; }",
       "char c __attribute__((section(\"list\")));", "parts of a section"},
  }));
  const Project project;
  project.write_source("a.c", annotated + std::string("\nint main(void) { return f(); }"));
  project.write_source("b.c", other);
  CHECK_THAT(project.fail(std::string("$CC a.c b.c ") + GENERATE("-O0", "-O2")), Contains(message));
}

TEST_CASE("a library with no static form is a link error that names it") {
  const Project project;
  project.write("only.c", "int only(void) { return 1; }");
  project.write_source("a.c", "int only(void); virtine int f(void) { return only(); } int main(void) { return f(); }");
  project.run("$CLANG -shared -fPIC only.c -o libonly.so");
  CHECK_THAT(project.fail("$CC a.c -L. -lonly"), Contains("'only' in ./libonly.so") && Contains("no libonly.a"));
}

TEST_CASE("a failure that nothing handles prints one diagnostic, and aborts") {
  const Project project;
  project.write_source("a.c",
                       "virtine int f(int n) {\n  __builtin_trap();\n}\nint main(void) { f(1); puts(\"after\"); }");
  const std::string output = project.run(std::string("$CC -x ") + GENERATE("c", "c++") +
                                         " a.c -lstdc++; ./a.out 2>log || echo $?; cat log; wc -l <log");
  CHECK_THAT(output,
             Contains("134\nvirtine: f failed: bad instruction") && Contains("a.c:2)\n1\n") && !Contains("after"));
}
